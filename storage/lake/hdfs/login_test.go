package hdfs

import (
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/colinmarc/hdfs/v2"
)

// answering gives a connection to a server that says this, whatever it is asked.
func answering(t *testing.T, answer []byte) net.Conn {
	client, server := net.Pipe()
	t.Cleanup(func() { _ = client.Close() })
	go func() { _, _ = io.Copy(io.Discard, server) }()
	go func() { _, _ = server.Write(answer) }()
	return client
}

func TestALoginNamesWhatAnswersInsteadOfASecuredNameNode(t *testing.T) {
	fatal := appendText(appendNumber(nil, responseStatus, statusFatal), responseMessage, []byte("not today"))
	for want, answer := range map[string][]byte{
		"does not use Kerberos":   newFrame(nil, appendNumber(nil, saslState, stateSuccess)),
		"not today":               newFrame(fatal, nil),
		"the NameNode's RPC port": []byte("HTTP/1.1 400 Bad Request\r\n"),
		"not Hadoop's RPC":        newFrame([]byte{0xff}, nil),
	} {
		if _, err := new(nameNodeLogin).handshake(t.Context(), answering(t, answer), "nn/host"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, and got %v", want, err)
		}
	}
}

func TestAFrameThatIsCutShortIsAnError(t *testing.T) {
	frame := saslFrame(stateWrap, []byte("token"), nil)
	for length := range frame {
		if _, err := readSASL(bytes.NewReader(frame[:length])); err == nil {
			t.Errorf("%d of %d bytes were taken", length, len(frame))
		}
	}
	if m, err := readSASL(bytes.NewReader(frame)); err != nil || string(m.text(saslToken)) != "token" || m.numbers[saslState] != stateWrap {
		t.Errorf("got %v, %v", m, err)
	}
}

// A new version of the library may rename the private field, or greet in another way.
func TestTheLibraryIsAsTheLoginAssumes(t *testing.T) {
	var sent bytes.Buffer
	client, err := hdfs.NewClient(hdfs.ClientOptions{
		Addresses: []string{"namenode:8020"}, User: "dossier",
		NamenodeDialFunc: func(context.Context, string, string) (net.Conn, error) {
			return firstWrite{answering(t, nil), &sent}, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer pooledClient{Client: client}.discard()
	if sent.String() != plainGreeting || kmsClient(client).Jar == nil {
		t.Errorf("it greets with %q, and has %+v for the KMS", &sent, kmsClient(client))
	}
}

type firstWrite struct {
	net.Conn
	kept *bytes.Buffer
}

func (c firstWrite) Write(written []byte) (int, error) {
	if c.kept.Len() == 0 {
		c.kept.Write(written)
	}
	return c.Conn.Write(written)
}
