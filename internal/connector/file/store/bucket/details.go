package bucket

import (
	"cmp"
	"strconv"
	"strings"

	"cloud.google.com/go/storage"
	azure "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// details are what the library leaves to each vendor to say about an object.
type details struct {
	// version is an ETag without its quotes, or a generation. A time and a size would miss a change within one second.
	version string
	// encoding and length are those of a download.
	encoding string
	length   int64
	isFolder bool
}

// folderMark is the metadata of the empty blobs that stand for folders in Azure's hierarchical namespace.
const folderMark = "hdi_isfolder"

func withMetadata(as func(any) bool) error {
	if options := new(container.ListBlobsHierarchyOptions); as(&options) {
		options.Include.Metadata = true
	}
	return nil
}

// detailsOf takes the As method of a listed object, of its attributes or of a reader.
func detailsOf(as func(any) bool) details {
	if o, ok := view[types.Object](as); ok {
		return details{version: unquoted(o.ETag)}
	}
	if o, ok := view[s3.HeadObjectOutput](as); ok {
		return details{version: unquoted(o.ETag)}
	}
	if o, ok := view[s3.GetObjectOutput](as); ok {
		return details{version: unquoted(o.ETag), encoding: valueOf(o.ContentEncoding), length: valueOf(o.ContentLength)}
	}
	if o, ok := view[storage.ObjectAttrs](as); ok {
		return details{version: strconv.FormatInt(o.Generation, 10)}
	}
	if o, ok := view[*storage.Reader](as); ok {
		return details{version: strconv.FormatInt(o.Attrs.Generation, 10), encoding: o.Attrs.ContentEncoding, length: o.Remain()}
	}
	if o, ok := view[container.BlobItem](as); ok {
		return details{version: unquoted(valueOf(o.Properties).ETag), isFolder: valueOf(cmp.Or(o.Metadata[folderMark], o.Metadata["Hdi_isfolder"])) == "true"}
	}
	if o, ok := view[azure.GetPropertiesResponse](as); ok {
		return details{version: unquoted(o.ETag)}
	}
	o, _ := view[azure.DownloadStreamResponse](as)
	return details{version: unquoted(o.ETag), encoding: valueOf(o.ContentEncoding), length: valueOf(o.ContentLength)}
}

func view[T any](as func(any) bool) (value T, ok bool) {
	ok = as(&value)
	return value, ok
}

func unquoted[T ~string](etag *T) string { return strings.Trim(string(valueOf(etag)), `"`) }

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
