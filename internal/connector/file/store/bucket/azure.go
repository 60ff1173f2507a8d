package bucket

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/intact-el/intact/internal/fault"
)

type azureBucket struct{ client *container.Client }

// sasFields are those of a shared access signature, which may stand in the address as they are.
const sasFields = "sv ss srt sp st se sip spr sr si sdd ses skoid sktid skt ske sks skv saoid suoid scid sig"

func openAzure(_ context.Context, b *bucket, o *options) (service, error) {
	b.credentials = "They come from account_key or sas_token in the address, or else from the AZURE_STORAGE_ variables or Azure's default identity."
	account := cmp.Or(o.text("storage_account", "account_name"), o.user, os.Getenv("AZURE_STORAGE_ACCOUNT"))
	domain := cmp.Or(o.text("domain"), os.Getenv("AZURE_STORAGE_DOMAIN"), "blob.core.windows.net")
	key, sas := cmp.Or(o.base64("account_key"), o.password), strings.TrimPrefix(o.text("sas_token"), "?")
	for field := range strings.FieldsSeq(sasFields) {
		if o.values.Has(field) {
			sas = strings.TrimPrefix(sas+"&"+field+"="+url.QueryEscape(o.values.Get(field)), "&")
			o.values.Del(field)
		}
	}
	anonymous, endpoint := o.flag(false, "anonymous"), o.endpoint()
	if err := o.check(); err != nil {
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
	settings := &container.ClientOptions{Transport: b.web, Retry: policy.RetryOptions{RetryDelay: 200 * time.Millisecond}}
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
	return azureBucket{client}, nil
}

// azureIdentity is the SDK's default chain of credentials.
type azureIdentity struct{ chain azcore.TokenCredential }

func (i *azureIdentity) GetToken(ctx context.Context, options policy.TokenRequestOptions) (token azcore.AccessToken, err error) {
	if i.chain == nil { // the client asks for one token at a time
		chain, err := azidentity.NewDefaultAzureCredential(nil)
		if err != nil {
			return token, noCredentials{err}
		}
		i.chain = chain
	}
	if token, err = i.chain.GetToken(ctx, options); err != nil {
		return token, noCredentials{err}
	}
	return token, nil
}

// azureRefusal leaves out the SDK's text, which repeats the request.
func azureRefusal(err error) error {
	if response, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return &refusal{status: response.StatusCode, code: response.ErrorCode}
	}
	return err
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

// isDirectory is true of the empty blobs that stand for folders in a hierarchical namespace.
func isDirectory(metadata map[string]*string) bool {
	return valueOf(cmp.Or(metadata["hdi_isfolder"], metadata["Hdi_isfolder"])) == "true"
}

func (a azureBucket) list(ctx context.Context, prefix string, each func(object) error) error {
	for pages := a.client.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: &prefix, Include: container.ListBlobsInclude{Metadata: true}}); pages.More(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return azureRefusal(err)
		}
		for _, item := range valueOf(page.Segment).BlobItems {
			if p := valueOf(item.Properties); !isDirectory(item.Metadata) {
				if err := each(object{valueOf(item.Name), valueOf(p.ContentLength), valueOf(p.LastModified), unquoted(string(valueOf(p.ETag)))}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (a azureBucket) stat(ctx context.Context, key string) (object, error) {
	p, err := a.client.NewBlobClient(key).GetProperties(ctx, nil)
	if err == nil && isDirectory(p.Metadata) {
		err = &refusal{status: http.StatusNotFound}
	}
	return object{key, valueOf(p.ContentLength), valueOf(p.LastModified), unquoted(string(valueOf(p.ETag)))}, azureRefusal(err)
}

func azureCondition(only condition) *blob.AccessConditions {
	var conditions blob.ModifiedAccessConditions
	if only.absent {
		conditions.IfNoneMatch = new(azcore.ETagAny)
	} else if only.version != "" {
		conditions.IfMatch = new(azcore.ETag(quoted(only.version)))
	}
	return &blob.AccessConditions{ModifiedAccessConditions: &conditions}
}

func (a azureBucket) get(ctx context.Context, o object, offset, length int64) (download, error) {
	got, err := a.client.NewBlobClient(o.key).DownloadStream(ctx, &blob.DownloadStreamOptions{
		Range: blob.HTTPRange{Offset: offset, Count: length}, AccessConditions: azureCondition(condition{version: o.version}),
	})
	return download{got.Body, unquoted(string(valueOf(got.ETag))), valueOf(got.ContentEncoding), *cmp.Or(got.ContentLength, new(int64(-1)))}, azureRefusal(err)
}

func (a azureBucket) put(ctx context.Context, key string, content payload, only condition) (string, error) {
	stored, err := a.client.NewBlockBlobClient(key).Upload(ctx, streaming.NopCloser(content.reader()), &blockblob.UploadOptions{
		TransactionalValidation: blob.TransferValidationTypeMD5(content.md5), AccessConditions: azureCondition(only),
	})
	return unquoted(string(valueOf(stored.ETag))), azureRefusal(err)
}

func (a azureBucket) remove(ctx context.Context, key string) error {
	_, err := a.client.NewBlobClient(key).Delete(ctx, nil)
	return azureRefusal(err)
}

// azureUpload keeps nothing aside. Azure drops blocks that were never committed at the blob's next commit, or after a week.
type azureUpload struct {
	client *blockblob.Client
	id     string
}

func (a azureBucket) begin(_ context.Context, key, _ string) (upload, error) {
	return azureUpload{a.client.NewBlockBlobClient(key), rand.Text()}, nil
}

func (a azureBucket) discard(ctx context.Context, aside object) error {
	return a.remove(ctx, aside.key)
}

func (u azureUpload) send(ctx context.Context, part int, content payload) (string, error) {
	block := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%.25s%05d", u.id, part))
	_, err := u.client.StageBlock(ctx, block, streaming.NopCloser(content.reader()), &blockblob.StageBlockOptions{
		TransactionalValidation: blob.TransferValidationTypeMD5(content.md5),
	})
	return block, azureRefusal(err)
}

func (u azureUpload) complete(ctx context.Context, blocks []string) error {
	_, err := u.client.CommitBlockList(ctx, blocks, nil)
	return azureRefusal(err)
}
