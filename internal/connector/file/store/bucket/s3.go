package bucket

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/intact-el/intact/internal/fault"
)

type s3Bucket struct {
	client     *s3.Client
	name       *string
	encryption types.ServerSideEncryption
	kmsKey     *string
}

func openS3(ctx context.Context, b *bucket, o *options) (service, error) {
	b.credentials = "They come from access_key_id and secret_access_key in the address, or else from AWS's own variables, profiles and roles."
	endpoint, pathStyle := o.endpoint(), o.flag(true, "use_path_style", "s3ForcePathStyle")
	accelerate, payer := o.flag(false, "accelerate"), o.flag(false, "requester_pays")
	s := &s3Bucket{name: &o.bucket, encryption: types.ServerSideEncryption(o.text("ssetype")), kmsKey: optional(o.text("kmskeyid"))}
	if s.kmsKey != nil {
		s.encryption = cmp.Or(s.encryption, types.ServerSideEncryptionAwsKms)
	}
	if s.encryption != "" && !slices.Contains(s.encryption.Values(), s.encryption) {
		return nil, fault.Refuse("the option ssetype names no kind of encryption").Fix("Choose from AES256, aws:kms and aws:kms:dsse.")
	}
	settings, err := loadAWS(ctx, o)
	if err != nil {
		return nil, err
	}
	if client, ok := settings.HTTPClient.(*awshttp.BuildableClient); ok && client.GetTransport().TLSClientConfig.RootCAs != nil { // AWS_CA_BUNDLE
		b.web.transport.TLSClientConfig = client.GetTransport().TLSClientConfig.Clone()
		b.web.transport.TLSClientConfig.NextProtos = nil
	}
	s.client = s3.NewFromConfig(settings, func(client *s3.Options) {
		client.BaseEndpoint = cmp.Or(optional(endpoint), client.BaseEndpoint)
		b.server = aws.ToString(client.BaseEndpoint)
		client.HTTPClient, client.Logger, client.UseAccelerate, client.UsePathStyle = b.web, logging.Nop{}, accelerate, pathStyle && b.server != ""
		// Every upload has an MD5, which other makers' servers know too.
		client.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		client.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		if payer {
			client.APIOptions = append(client.APIOptions, smithyhttp.SetHeaderValue("x-amz-request-payer", "requester"))
		}
	})
	return s, nil
}

func loadAWS(ctx context.Context, o *options) (aws.Config, error) {
	load := []func(*config.LoadOptions) error{
		config.WithRegion(o.text("region", "region_name")), config.WithDefaultRegion("us-east-1"), config.WithSharedConfigProfile(o.text("profile")),
	}
	if o.flag(false, "fips") {
		load = append(load, config.WithUseFIPSEndpoint(aws.FIPSEndpointStateEnabled))
	}
	if o.flag(false, "dualstack") {
		load = append(load, config.WithUseDualStackEndpoint(aws.DualStackEndpointStateEnabled))
	}
	id, secret, token := cmp.Or(o.text("access_key_id"), o.user), cmp.Or(o.base64("secret_access_key"), o.password), o.base64("session_token")
	anonymous, role, externalID := o.flag(false, "anonymous"), o.text("role"), o.text("role_external_id")
	switch err := o.check(); {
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
			return found, noCredentials{err}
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

func (p payload) base64MD5() string { return base64.StdEncoding.EncodeToString(p.md5) }

func byteRange(offset, length int64) string {
	return fmt.Sprintf("bytes=%d-%d", offset, offset+length-1)
}

func (s *s3Bucket) refusal(err error) error {
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok {
		return err
	}
	r := &refusal{status: response.HTTPStatusCode()}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		r.code, r.message = api.ErrorCode(), api.ErrorMessage()
	} else if r.status < http.StatusMultipleChoices {
		return response.Err
	}
	if region := response.Response.Header.Get("x-amz-bucket-region"); region != s.client.Options().Region && r.status <= http.StatusBadRequest {
		r.region = region
	}
	return r
}

func (s *s3Bucket) list(ctx context.Context, prefix string, each func(object) error) error {
	for input := (&s3.ListObjectsV2Input{Bucket: s.name, Prefix: &prefix}); ; {
		page, err := s.client.ListObjectsV2(ctx, input)
		if err != nil {
			return s.refusal(err)
		}
		for _, o := range page.Contents {
			if err := each(object{aws.ToString(o.Key), aws.ToInt64(o.Size), aws.ToTime(o.LastModified), unquoted(aws.ToString(o.ETag))}); err != nil {
				return err
			}
		}
		switch next := aws.ToString(page.NextContinuationToken); {
		case !aws.ToBool(page.IsTruncated):
			return nil
		case next == "" || next == aws.ToString(input.ContinuationToken):
			return errors.New("the server cut the listing short, and did not say where it goes on")
		}
		input.ContinuationToken = page.NextContinuationToken
	}
}

func (s *s3Bucket) stat(ctx context.Context, key string) (object, error) {
	o, err := s.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: s.name, Key: &key})
	if err != nil {
		return object{}, s.refusal(err)
	}
	return object{key, aws.ToInt64(o.ContentLength), aws.ToTime(o.LastModified), unquoted(aws.ToString(o.ETag))}, nil
}

func (s *s3Bucket) get(ctx context.Context, o object, offset, length int64) (download, error) {
	got, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: s.name, Key: &o.key, IfMatch: new(quoted(o.version)), Range: new(byteRange(offset, length))})
	if err != nil {
		return download{}, s.refusal(err)
	}
	return download{got.Body, unquoted(aws.ToString(got.ETag)), aws.ToString(got.ContentEncoding), *cmp.Or(got.ContentLength, new(int64(-1)))}, nil
}

func (s *s3Bucket) put(ctx context.Context, key string, content payload, only condition) (string, error) {
	input := &s3.PutObjectInput{
		Bucket: s.name, Key: &key, Body: content.reader(), ContentLength: &content.size, ContentMD5: new(content.base64MD5()),
		ServerSideEncryption: s.encryption, SSEKMSKeyId: s.kmsKey,
	}
	if only.absent {
		input.IfNoneMatch = new("*")
	} else if only.version != "" {
		input.IfMatch = new(quoted(only.version))
	}
	stored, err := s.client.PutObject(ctx, input)
	if err != nil {
		return "", s.refusal(err)
	}
	return unquoted(aws.ToString(stored.ETag)), nil
}

func (s *s3Bucket) remove(ctx context.Context, key string) error {
	_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: s.name, Key: &key})
	return s.refusal(err)
}

// s3Upload is also kept as an object, by which a later run can abort it and no other.
type s3Upload struct {
	bucket  *s3Bucket
	Version int    `json:"version"`
	Key     string `json:"key"`
	ID      string `json:"upload_id"`
}

func (s *s3Bucket) begin(ctx context.Context, key, aside string) (upload, error) {
	begun, err := s.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: s.name, Key: &key, ServerSideEncryption: s.encryption, SSEKMSKeyId: s.kmsKey})
	if err != nil {
		return nil, s.refusal(err)
	}
	u := &s3Upload{s, 1, key, aws.ToString(begun.UploadId)}
	note, _ := json.Marshal(u) // it is plain data
	if _, err := s.put(ctx, aside+"id", textPayload(string(note)), condition{}); err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sweepTimeout)
		defer cancel()
		_ = u.abort(ctx) // it has no parts, and so costs nothing
		return nil, err
	}
	return u, nil
}

func (s *s3Bucket) discard(ctx context.Context, aside object) error {
	note, err := readSmall(ctx, s, aside)
	if u := (s3Upload{bucket: s}); err == nil && json.Unmarshal(note, &u) == nil {
		err = u.abort(ctx)
	}
	if err != nil && !isMissing(err) {
		return err
	}
	return s.remove(ctx, aside.key)
}

func (u *s3Upload) abort(ctx context.Context) error {
	_, err := u.bucket.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: u.bucket.name, Key: &u.Key, UploadId: &u.ID})
	return u.bucket.refusal(err)
}

func (u *s3Upload) send(ctx context.Context, part int, content payload) (string, error) {
	sent, err := u.bucket.client.UploadPart(ctx, &s3.UploadPartInput{
		Bucket: u.bucket.name, Key: &u.Key, UploadId: &u.ID, PartNumber: new(int32(part)),
		Body: content.reader(), ContentLength: &content.size, ContentMD5: new(content.base64MD5()),
	})
	if err != nil {
		return "", u.bucket.refusal(err)
	}
	return aws.ToString(sent.ETag), nil
}

func (u *s3Upload) complete(ctx context.Context, receipts []string) error {
	parts := make([]types.CompletedPart, len(receipts))
	for i := range receipts {
		parts[i] = types.CompletedPart{PartNumber: new(int32(i + 1)), ETag: &receipts[i]}
	}
	_, err := u.bucket.client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: u.bucket.name, Key: &u.Key, UploadId: &u.ID, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	return u.bucket.refusal(err)
}
