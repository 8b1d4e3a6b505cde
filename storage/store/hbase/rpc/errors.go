package rpc

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// ErrNoTable says that hbase:meta lists no region of a table.
var ErrNoTable = errors.New("the table does not exist")

// Exception is an error that a server has sent.
type Exception struct {
	// Class is the Java class's name, without its package.
	Class   string
	message string
	final   bool
}

// finalClasses will not pass by themselves. Only the exception of a whole call has a flag for that, and not those within a batch.
var finalClasses = []string{
	"DoNotRetryIOException", "AccessDeniedException", "NoSuchColumnFamilyException", "FailedSanityCheckException", "IllegalArgumentException",
	"SpaceLimitingException", "FatalConnectionException",
}

// rowKey is where a message starts to show a key, by itself or in a region's name. A key may be PII.
var rowKey = regexp.MustCompile(`(,.*,\d{10,}\.|STARTKEY|\b[rR]ow\b|StoreFileScanner\[|[kK]ey=|\bto key\b|Cell\[).*`)

func newException(class, stack string, final bool) *Exception {
	firstLine, _, _ := strings.Cut(stack, "\n")
	e := &Exception{Class: class[strings.LastIndexAny(class, ".$")+1:], message: rowKey.ReplaceAllString(firstLine, "…")}
	e.message = strings.TrimSpace(strings.ReplaceAll(e.message, class+": ", ""))
	// HBase forbids going on with a scanner that has failed, but each attempt here opens its own.
	e.final = final && !strings.Contains(e.Class, "Scanner") || slices.Contains(finalClasses, e.Class)
	return e
}

func (e *Exception) Error() string { return e.Class + ": " + e.message }

// IsException reports whether a server has answered with that class of exception.
func IsException(err error, class string) bool {
	e, ok := errors.AsType[*Exception](err)
	return ok && e.Class == class
}

// finalError is a failure of this side's that another attempt would only repeat.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

func isFinal(err error) bool {
	if e, ok := errors.AsType[*Exception](err); ok && e.final {
		return true
	}
	return errors.Is(err, ErrNoTable) || errors.As(err, new(finalError))
}

// remedies pairs a part of an error's text with what to do about it.
var remedies = [][2]string{
	{"Authentication is required", "HBase requires Kerberos, so give --keytab, and --hbase-conf the folder that has the site's hbase-site.xml"},
	{"is not authorized for protocol", "add Dossier's user to security.client.protocol.acl and security.admin.protocol.acl in hbase-policy.xml"},
	{"GSS initiate failed", "check that hbase-site.xml names the principal that this server uses, that its keytab is up to date, and that the clocks agree"},
	{"protects its messages too little", "give hbase.rpc.protection the same level in the servers' hbase-site.xml and in that of --hbase-conf"},
	{"does not look like a TLS handshake", "this server has no TLS, so set hbase.server.netty.tls.enabled on it, or take hbase.client.netty.tls.enabled out"},
	{"signed by unknown authority", "give --hbase-ca the CA of HBase's certificates"},
	{"failed to verify certificate", "give the server a current certificate for the name under which it has registered"},
	{"remote error: tls", "give --hbase-cert and --hbase-key a certificate that HBase's truststore takes"},
	{"no such host", "make the names of HBase's servers resolve on this node"},
	{"dial tcp", "check that the server runs, and that this node may reach its port"},
	{"NotServingRegionException", "if that lasts, check in HBase's shell that the table is enabled, and see `rit`"},
}

// atServer names the server that an error comes from, and the remedy if it has one.
func atServer(address string, err error) error {
	for _, remedy := range remedies {
		if strings.Contains(err.Error(), remedy[0]) {
			return fmt.Errorf("server %s: %w; %s", address, err, remedy[1])
		}
	}
	return fmt.Errorf("server %s: %w", address, err)
}
