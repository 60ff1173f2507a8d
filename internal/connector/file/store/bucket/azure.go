package bucket

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/web"
)

// sasFields are those of a shared access signature, which may stand in the address as they are.
const sasFields = "sv ss srt sp st se sip spr sr si sdd ses skoid sktid skt ske sks skv saoid suoid scid sig"

func openAzure(ctx context.Context, b *bucket, o *options) (*blob.Bucket, error) {
	b.credentials = "They come from account_key or sas_token in the address, or else from the AZURE_STORAGE_ variables or Azure's default identity."
	account := cmp.Or(o.Text("storage_account", "account_name"), o.user, os.Getenv("AZURE_STORAGE_ACCOUNT"))
	domain := cmp.Or(o.Text("domain"), os.Getenv("AZURE_STORAGE_DOMAIN"), "blob.core.windows.net")
	key, sas := cmp.Or(o.base64("account_key"), o.password), strings.TrimPrefix(o.Text("sas_token"), "?")
	for field := range strings.FieldsSeq(sasFields) {
		if o.Values.Has(field) {
			sas = strings.TrimPrefix(sas+"&"+field+"="+url.QueryEscape(o.Values.Get(field)), "&")
			o.Values.Del(field)
		}
	}
	anonymous, endpoint := o.Flag(false, "anonymous"), o.Endpoint()
	if err := o.Check(); err != nil {
		return nil, err
	}
	var connection string
	if key == "" && sas == "" && !anonymous {
		key, sas = os.Getenv("AZURE_STORAGE_KEY"), strings.TrimPrefix(os.Getenv("AZURE_STORAGE_SAS_TOKEN"), "?")
		if key == "" && sas == "" {
			connection = os.Getenv("AZURE_STORAGE_CONNECTION_STRING")
		}
	}
	if connection == "" && account == "" && (endpoint == "" || key != "") {
		return nil, fault.Refuse("the address names no storage account").Fix("Add storage_account=NAME to it, or set AZURE_STORAGE_ACCOUNT.")
	}
	settings := &container.ClientOptions{Transport: b.web, Retry: policy.RetryOptions{RetryDelay: 200 * time.Millisecond}, PerCallPolicies: []policy.Policy{plainNames{}}}
	address := cmp.Or(endpoint, "https://"+account+"."+domain) + "/" + url.PathEscape(o.bucket)
	var client *container.Client
	var err error
	switch {
	case connection != "":
		client, err = container.NewClientFromConnectionString(connection, o.bucket, settings)
		if err == nil && (endpoint != "" || account != "") && !strings.HasPrefix(client.URL(), address) && !strings.Contains(connection+";", "AccountName="+account+";") {
			return nil, fault.Refuse("AZURE_STORAGE_CONNECTION_STRING is for another account than the address names").Fix("Unset it, or give the address credentials of its own.")
		}
	case key != "":
		var shared *container.SharedKeyCredential
		if shared, err = container.NewSharedKeyCredential(account, key); err == nil {
			client, err = container.NewClientWithSharedKeyCredential(address, shared, settings)
		}
	case sas != "" || anonymous:
		client, err = container.NewClientWithNoCredential(strings.TrimSuffix(address+"?"+sas, "?"), settings)
	default:
		client, err = container.NewClient(address, &azureIdentity{}, settings)
	}
	var parsed *url.URL
	if err == nil {
		parsed, err = url.Parse(client.URL())
	}
	if err != nil { // it may quote them
		return nil, fault.Refuse("the account's name, key, signature or connection string is malformed").Fix("Copy it again from the storage account. %s", b.credentials)
	}
	if signature := parsed.Query().Get("sig"); signature != "" {
		b.secrets = append(b.secrets, url.QueryEscape(signature), signature)
	}
	b.server = parsed.Host + strings.TrimSuffix(parsed.Path, "/"+o.bucket)
	return azureblob.OpenBucket(ctx, client, nil)
}

// azureIdentity is the SDK's default chain of credentials.
type azureIdentity struct{ chain azcore.TokenCredential }

func (i *azureIdentity) GetToken(ctx context.Context, options policy.TokenRequestOptions) (token azcore.AccessToken, err error) {
	if i.chain == nil { // the client asks for one token at a time
		chain, err := azidentity.NewDefaultAzureCredential(nil)
		if err != nil {
			return token, web.NoCredentials{Cause: err}
		}
		i.chain = chain
	}
	if token, err = i.chain.GetToken(ctx, options); err != nil {
		return token, web.NoCredentials{Cause: err}
	}
	return token, nil
}

// plainNames undoes the library's own escapes of characters such as %, which no other reader of the container knows.
type plainNames struct{}

var ownEscapes = strings.NewReplacer("__0x22__", "%22", "__0x23__", "%23", "__0x25__", "%25", "__0x3f__", "%3F")

func (plainNames) Do(request *policy.Request) (_ *http.Response, err error) {
	raw := request.Raw()
	if raw.URL, err = url.Parse(ownEscapes.Replace(raw.URL.String())); err != nil {
		return nil, err
	}
	return request.Next()
}
