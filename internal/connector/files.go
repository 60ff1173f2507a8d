package connector

// FileOptions say how files are spelled. Each is found from the file itself when it is empty.
type FileOptions struct {
	Format      string   `yaml:"format"`
	Delimiter   string   `yaml:"delimiter"`
	Encoding    string   `yaml:"encoding"`
	HeaderRow   *int     `yaml:"header_row"`
	DecimalMark string   `yaml:"decimal_mark"`
	DateFormat  string   `yaml:"date_format"`
	NullValues  []string `yaml:"null_values"`
}
