package harness

import (
	"crypto/ed25519"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

// SSHKey is a sender's.
type SSHKey struct {
	Private ed25519.PrivateKey
	// Public is as the model wants it.
	Public string
}

// NewSSHKey makes a key.
func NewSSHKey() SSHKey {
	public, private, _ := ed25519.GenerateKey(nil)
	key, _ := ssh.NewPublicKey(public)
	return SSHKey{private, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))}
}

// Session is a sender's connection.
type Session struct {
	*sftp.Client
	// Line is closed to drop the connection without a word.
	Line io.Closer
}

// DialSFTP logs in, if the node's host key is the one given.
func (n *Node) DialSFTP(t testing.TB, sender string, key SSHKey, hostKey string) (*Session, error) {
	signer, _ := ssh.NewSignerFromKey(key.Private)
	known, _, _, _, err := ssh.ParseAuthorizedKey([]byte(hostKey))
	Check(t, err)
	line, err := ssh.Dial("tcp", n.Running.SFTP, &ssh.ClientConfig{
		User: sender, Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, HostKeyCallback: ssh.FixedHostKey(known), HostKeyAlgorithms: []string{known.Type()},
	})
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = line.Close() })
	client, err := sftp.NewClient(line)
	return &Session{client, line}, err
}

// HostKey is the cluster's, as `status` shows it.
func (n *Node) HostKey() string {
	h, err := n.Health(Context(n.t))
	Check(n.t, err)
	return h.SFTPHostKeys[0]
}

// Put writes a whole file and closes it.
func (s *Session) Put(name, content string) error {
	file, err := s.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, _ = io.WriteString(file, content) // a client may well overlook this
	return file.Close()
}

// Receipt waits for a file in the outbox, and returns it.
func (s *Session) Receipt(t testing.TB, name string) string {
	t.Helper()
	var text []byte
	Eventually(t, "there is a receipt "+name, func() bool {
		file, err := s.Open("/outbox/" + name)
		if err == nil {
			text, err = io.ReadAll(file)
			_ = file.Close()
		}
		return err == nil
	})
	return string(text)
}
