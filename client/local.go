package client

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// DefaultAddress is where a node listens unless told otherwise.
const DefaultAddress = "127.0.0.1:7450"

// LocalNode is a note that a running node leaves for its own user, so that their commands need no address or token.
type LocalNode struct {
	Address   string `json:"address"`
	TokenFile string `json:"token_file"`
	CAFile    string `json:"ca_file,omitempty"`
}

func notesFolder() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "dossier", "nodes"), err
}

// Announce leaves the note, and keeps it locked until withdrawn. The lock is
// what shows that the node still runs: without it, the token could go to
// whoever has taken over the port.
func (n LocalNode) Announce() (withdraw func(), err error) {
	folder, err := notesFolder()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(folder, url.QueryEscape(n.Address)+".json")
	lock := flock.New(path)
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	withdraw = func() { _ = errors.Join(os.Remove(path), lock.Close()) }
	text, _ := json.Marshal(n)
	if err := os.WriteFile(path, text, 0o600); err != nil {
		withdraw()
		return nil, err
	}
	return withdraw, nil
}

func localNodes() (nodes []LocalNode) {
	folder, err := notesFolder()
	if err != nil {
		return nil
	}
	notes, _ := os.ReadDir(folder)
	for _, note := range notes {
		path := filepath.Join(folder, note.Name())
		lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
		abandoned, err := lock.TryRLock()
		_ = lock.Close()
		var node LocalNode
		if text, _ := os.ReadFile(path); err == nil && !abandoned && json.Unmarshal(text, &node) == nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// Connect makes a client. What is empty comes from the note of a node that this user runs.
func Connect(address, token, caFile string) (*Client, error) {
	if address != "" && !strings.Contains(address, "://") {
		address = SchemeFor(address) + "://" + address
	}
	c := &Client{Address: strings.TrimRight(address, "/"), Token: strings.TrimSpace(token)}
	var matches []LocalNode
	var addresses []string
	for _, node := range localNodes() {
		if c.Address == "" || node.Address == strings.Replace(c.Address, "//localhost:", "//127.0.0.1:", 1) {
			matches, addresses = append(matches, node), append(addresses, node.Address)
		}
	}
	switch {
	case len(matches) > 1:
		return nil, fmt.Errorf("you run several nodes (%s); set DOSSIER_ADDR to one", strings.Join(addresses, ", "))
	case len(matches) == 0 && c.Token == "":
		return nil, errors.New("found no node that you run; start one with `dossier serve --data DIR`, or set DOSSIER_ADDR and DOSSIER_TOKEN")
	case len(matches) == 0:
		c.Address = cmp.Or(c.Address, "http://"+DefaultAddress)
		return c, c.Trust(caFile)
	}
	c.Address = matches[0].Address
	if c.Token == "" {
		secret, err := os.ReadFile(matches[0].TokenFile)
		if err != nil {
			return nil, fmt.Errorf("read the node's token: %w; set DOSSIER_TOKEN, or restart the node to get a new file", err)
		}
		c.Token = strings.TrimSpace(string(secret))
	}
	return c, c.Trust(cmp.Or(caFile, matches[0].CAFile))
}

// Trust has the client accept certificates from the CA in a PEM file, besides the system's. "" changes nothing.
func (c *Client) Trust(caFile string) error {
	if caFile == "" {
		return nil
	}
	roots, rootsErr := x509.SystemCertPool()
	text, err := os.ReadFile(caFile)
	err = errors.Join(err, rootsErr)
	if err == nil && !roots.AppendCertsFromPEM(text) {
		err = errors.New("it holds no PEM certificate")
	}
	if err != nil {
		return fmt.Errorf("read the CA in %s: %w; set DOSSIER_CA to a copy of ca.pem from a node's data folder", caFile, err)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	c.HTTP = &http.Client{Transport: transport}
	return nil
}

// SchemeFor is http for a loopback HOST:PORT, and https for any other.
func SchemeFor(hostPort string) string {
	host, _, _ := net.SplitHostPort(hostPort)
	if host == "localhost" || net.ParseIP(host).IsLoopback() {
		return "http"
	}
	return "https"
}
