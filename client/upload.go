package client

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"strconv"
)

// Upload is a file to deliver. It is opened when its turn comes.
type Upload struct {
	Name string
	Size int64
	Open func() (io.ReadCloser, error)
}

// Bytes is an upload of content in memory.
func Bytes(name string, content []byte) Upload {
	return Upload{name, int64(len(content)), func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }}
}

// DeliverOptions are optional.
type DeliverOptions struct {
	// Table takes all the files. Without it, each file's name says its table.
	Table          string
	IdempotencyKey string
	// Sender lets an admin deliver as that sender would.
	Sender string
	DryRun bool
}

// Deliver sends files as one delivery, and returns once they are durable.
func (c *Client) Deliver(ctx context.Context, files []Upload, options DeliverOptions) (Delivery, error) {
	// Writing the form without its content gives the exact length, so that a node without room can say so before anything is sent.
	var framing bytes.Buffer
	measure := multipart.NewWriter(&framing)
	length := int64(0)
	_ = writeForm(measure, files, func(_ io.Writer, file Upload) error { length += file.Size; return nil })

	body, pipe := io.Pipe()
	form := multipart.NewWriter(pipe)
	go func() { pipe.CloseWithError(writeForm(form, files, copyUpload)) }()
	defer body.Close()
	query := url.Values{"table": {options.Table}, "sender": {options.Sender}, "dry_run": {strconv.FormatBool(options.DryRun)}}
	return exchange[Delivery](ctx, c, http.MethodPost, "/v1/deliveries?"+query.Encode(), body, func(r *http.Request) {
		r.ContentLength = length + int64(framing.Len())
		r.Header.Set("Content-Type", form.FormDataContentType())
		r.Header.Set("Expect", "100-continue")
		if options.IdempotencyKey != "" {
			r.Header.Set("Idempotency-Key", options.IdempotencyKey)
		}
	})
}

func writeForm(form *multipart.Writer, files []Upload, content func(io.Writer, Upload) error) error {
	for _, file := range files {
		part, err := form.CreatePart(textproto.MIMEHeader{
			"Content-Disposition": {mime.FormatMediaType("form-data", map[string]string{"name": "file", "filename": file.Name})},
			"Content-Length":      {strconv.FormatInt(file.Size, 10)},
		})
		if err == nil {
			err = content(part, file)
		}
		if err != nil {
			return err
		}
	}
	return form.Close()
}

func copyUpload(part io.Writer, file Upload) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	n, err := io.CopyBuffer(part, io.LimitReader(content, file.Size+1), make([]byte, 256<<10))
	if err == nil && n != file.Size {
		err = fmt.Errorf("%s changed while it was being sent, so nothing was delivered; send it again once it is complete", file.Name)
	}
	return err
}
