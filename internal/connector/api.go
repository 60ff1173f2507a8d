package connector

// APIOptions say how a web API is asked for its records.
type APIOptions struct {
	Auth    Auth              `yaml:"auth"`
	Headers map[string]string `yaml:"headers"`
	Paging  Paging            `yaml:"paging"`
	// WatermarkParam is the parameter that is sent the highest incremental_column of the last load.
	WatermarkParam string `yaml:"watermark_param"`
	// RateLimit is the most requests in a second.
	RateLimit float64 `yaml:"rate_limit"`
}

// Auth is how requests are signed.
type Auth struct {
	Type AuthType `yaml:"type"`
	// Token is a bearer's.
	Token    string `yaml:"token"`
	User     string `yaml:"user"`
	Password string `yaml:"password"`
	// Key is sent in Header, or else in the parameter Param.
	Key    string `yaml:"key"`
	Header string `yaml:"header"`
	Param  string `yaml:"param"`

	TokenURL     string `yaml:"token_url"`
	ClientID     string `yaml:"client_id"`
	ClientSecret string `yaml:"client_secret"`
	// Scope has spaces between several.
	Scope    string `yaml:"scope"`
	Audience string `yaml:"audience"`
}

// AuthType is a way to sign requests.
type AuthType string

const (
	Bearer AuthType = "bearer"
	Basic  AuthType = "basic"
	APIKey AuthType = "api_key"
	OAuth2 AuthType = "oauth2"
)

func (AuthType) Choices() []string {
	return []string{string(Bearer), string(Basic), string(APIKey), string(OAuth2)}
}

// Paging is how one page leads to the next.
type Paging struct {
	Type PagingType `yaml:"type"`
	// Param carries the page's number, offset or cursor.
	Param string `yaml:"param"`
	// Start is the number of the first page, or the first offset.
	Start     *int   `yaml:"start"`
	SizeParam string `yaml:"size_param"`
	Size      int    `yaml:"size"`
	// CursorPath is where a page has the next one's cursor or address.
	CursorPath string `yaml:"cursor_path"`
	MaxPages   int    `yaml:"max_pages"`
}

// PagingType is a way of paging.
type PagingType string

const (
	ByLink   PagingType = "link"
	ByPage   PagingType = "page"
	ByOffset PagingType = "offset"
	ByCursor PagingType = "cursor"
	OnePage  PagingType = "none"
)

func (PagingType) Choices() []string {
	return []string{string(ByLink), string(ByPage), string(ByOffset), string(ByCursor), string(OnePage)}
}
