package bucket

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"github.com/intact-el/intact/internal/fault"
	"github.com/intact-el/intact/internal/web"
)

func openS3(ctx context.Context, b *bucket, o *options) (*blob.Bucket, error) {
	b.credentials = "They come from access_key_id and secret_access_key in the address, or else from AWS's own variables, profiles and roles."
	endpoint, pathStyle := o.Endpoint(), o.Flag(true, "use_path_style", "s3ForcePathStyle")
	if o.Flag(false, "disable_https") {
		endpoint = strings.Replace(endpoint, "https://", "http://", 1)
	}
	accelerate, payer := o.Flag(false, "accelerate"), o.Flag(false, "requester_pays")
	writing := &s3blob.Options{EncryptionType: types.ServerSideEncryption(o.Text("ssetype")), KMSEncryptionID: o.Text("kmskeyid")}
	if writing.KMSEncryptionID != "" {
		writing.EncryptionType = cmp.Or(writing.EncryptionType, types.ServerSideEncryptionAwsKms)
	}
	if kind := writing.EncryptionType; kind != "" && !slices.Contains(kind.Values(), kind) {
		return nil, fault.Refuse("the option ssetype names no kind of encryption").Fix("Choose from AES256, aws:kms and aws:kms:dsse.")
	}
	settings, err := loadAWS(ctx, o)
	if err != nil {
		return nil, err
	}
	if client, ok := settings.HTTPClient.(*awshttp.BuildableClient); ok && client.GetTransport().TLSClientConfig.RootCAs != nil { // AWS_CA_BUNDLE
		b.web.TLSClientConfig = client.GetTransport().TLSClientConfig.Clone()
		b.web.TLSClientConfig.NextProtos = nil
	}
	client := s3.NewFromConfig(settings, func(client *s3.Options) {
		client.BaseEndpoint = cmp.Or(optional(endpoint), client.BaseEndpoint)
		b.server = aws.ToString(client.BaseEndpoint)
		client.HTTPClient, client.Logger, client.UseAccelerate, client.UsePathStyle = b.web, logging.Nop{}, accelerate, pathStyle && b.server != ""
		if payer {
			client.APIOptions = append(client.APIOptions, smithyhttp.SetHeaderValue("x-amz-request-payer", "requester"))
		}
	})
	b.region, writing.RequestChecksumCalculation = settings.Region, settings.RequestChecksumCalculation
	return s3blob.OpenBucket(ctx, client, o.bucket, writing)
}

func loadAWS(ctx context.Context, o *options) (aws.Config, error) {
	load := []func(*config.LoadOptions) error{
		config.WithRegion(o.Text("region", "region_name")), config.WithDefaultRegion("us-east-1"), config.WithSharedConfigProfile(o.Text("profile")),
	}
	if o.Flag(false, "fips") {
		load = append(load, config.WithUseFIPSEndpoint(aws.FIPSEndpointStateEnabled))
	}
	if o.Flag(false, "dualstack") {
		load = append(load, config.WithUseDualStackEndpoint(aws.DualStackEndpointStateEnabled))
	}
	id, secret, token := cmp.Or(o.Text("access_key_id"), o.user), cmp.Or(o.base64("secret_access_key"), o.password), o.base64("session_token")
	anonymous, role, externalID := o.Flag(false, "anonymous"), o.Text("role"), o.Text("role_external_id")
	switch err := o.Check(); {
	case err != nil:
		return aws.Config{}, err
	case (id == "") != (secret == ""):
		return aws.Config{}, fault.Refuse("the address has only one of access_key_id and secret_access_key").Fix("Give both, or neither.")
	case anonymous:
		load = append(load, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	case id != "":
		load = append(load, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(id, secret, token)))
	}
	settings, err := config.LoadDefaultConfig(ctx, load...)
	if err != nil {
		return settings, fault.Refuse("read AWS's configuration: %w", err).Fix("Check the option profile, the AWS_ variables and ~/.aws/config.")
	}
	if anonymous {
		return settings, nil
	}
	if role != "" {
		settings.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(settings), role,
			func(assume *stscreds.AssumeRoleOptions) { assume.ExternalID = optional(externalID) }))
	}
	provider := settings.Credentials
	settings.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		found, err := provider.Retrieve(ctx)
		if err != nil {
			return found, web.NoCredentials{Cause: err}
		}
		return found, nil
	})
	return settings, nil
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
