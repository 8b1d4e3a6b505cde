package hdfs

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"dossier/storage/kerberos"
)

// kmsTimeout is short enough for a call to go on to another KMS in time.
const kmsTimeout = 10 * time.Second

// ErrUnsupported says that the lake's folder is set up in a way that the client cannot use. Waiting will not help.
var ErrUnsupported = errors.New("the lake's folder is in an encryption zone that Dossier cannot use")

// kmsClient is the HTTP client with which the library has a KMS decrypt each file's key. It has no timeout, and no option leads to it.
func kmsClient(client *hdfs.Client) *http.Client {
	return (*http.Client)(reflect.ValueOf(client).Elem().FieldByName("http").UnsafePointer())
}

func (p *clientPool) prepareForKMS(client *hdfs.Client) {
	kms := kmsClient(client)
	kms.Timeout = kmsTimeout
	if p.login != nil {
		kms.Transport = kmsLogin{p.login.Login}
	}
}

// kmsLogin adds a ticket to the OPTIONS request by which the library, once refused, asks for the KMS's cookie.
type kmsLogin struct{ *kerberos.Login }

func (l kmsLogin) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodOptions {
		ctx, host := request.Context(), request.URL.Hostname()
		if canonical, err := net.DefaultResolver.LookupCNAME(ctx, host); err == nil && canonical != "" {
			host = strings.TrimSuffix(canonical, ".")
		}
		_, token, err := l.Start(ctx, kerberos.OnHost("HTTP/_HOST", host), nil)
		if err != nil {
			return nil, err
		}
		request = request.Clone(ctx)
		request.Header.Set("Authorization", "Negotiate "+base64.StdEncoding.EncodeToString(token))
	}
	return http.DefaultTransport.RoundTrip(request)
}

// unsupported gives ErrUnsupported for the library's errors that mean it, and otherwise nil.
func unsupported(text string) error {
	const remedy = "give --lake a folder in a zone whose key is from `hadoop key create NAME -size 128 -cipher AES/CTR/NoPadding`, " +
		"or encrypt the DataNodes' disks"
	switch {
	case strings.Contains(text, "unexpected key size from KMS"):
		return fmt.Errorf("%w, since its key has more than 128 bits; %s", ErrUnsupported, remedy)
	case strings.Contains(text, "not supported CipherSuiteProto"):
		return fmt.Errorf("%w, since its cipher is not AES; %s", ErrUnsupported, remedy)
	}
	return nil
}
