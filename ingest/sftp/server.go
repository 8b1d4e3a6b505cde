// Package sftp is the way in for senders that have only an SSH key. Each sees a folder of its own, with an inbox and an outbox.
//
// Invariants:
//
//  1. A file is delivered only when it is whole and has its final name. Its close or rename succeeds only once it is durable.
//  2. No path leads out of the sender's folder, and only receipts can be read back.
//  3. The key is checked again at each open, listing and delivery, so one that the model drops stops at once.
//  4. A client is told only what a *catalog.Problem says, and never a host or a local path.
package sftp

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"dossier/ingest/accept"
	"dossier/model"
)

// Backend is the cluster behind the server. A *catalog.Problem is for the sender to read; any other error is not.
type Backend interface {
	// Sender is nil for a name that the model lacks.
	Sender(ctx context.Context, name string) (*model.Sender, error)
	CanAccept(ctx context.Context) error
	HasRoom() error
	// Take takes over a whole file in the spool, and returns nil once it is durable. For wholeBlocks, see catalog.Part.
	Take(ctx context.Context, sender *model.Sender, name, local string, wholeBlocks bool) error
	// Waiting lists the files that wait for a marker.
	Waiting(sender string) []File
	Withdraw(ctx context.Context, sender, name string) error
	// Receipts lists all of the sender's, or with an ID only that delivery's.
	Receipts(ctx context.Context, sender string, only uint64) ([]File, error)
	DropReceipt(ctx context.Context, sender string, delivery uint64) error
}

const (
	serverVersion  = "SSH-2.0-Dossier"
	loginTimeout   = 30 * time.Second
	idleTimeout    = 15 * time.Minute
	maxConnections = 512
	maxSessions    = 16 // on one connection
	// A delivered file still shows for this long, for clients that check its size.
	showDelivered = 10 * time.Minute
)

type sendersFile struct{ sender, path string }

// Server serves SFTP.
type Server struct {
	Backend  Backend
	HostKeys []ssh.Signer
	// Spool has files while they are open, and is emptied at every start. Folders
	// has each sender's unfinished files, and is on the same file system.
	Spool, Folders string
	FileBytes      int64
	Log            *slog.Logger

	delivered *expirable.LRU[sendersFile, File]
	// open has the uploads of all sessions. After a network's failure, the server may be the last to know that one is dead.
	open   map[sendersFile]*upload
	openMu sync.Mutex
}

// HostKeys makes a cluster's keys from its secret, so that every node has the same. Old clients know only the second kind.
func HostKeys(derive func(purpose string) []byte) (keys []ssh.Signer, public []string) {
	var older *ecdsa.PrivateKey
	for n := 0; older == nil; n++ { // one number in 2^32 is no key
		older, _ = ecdsa.ParseRawPrivateKey(elliptic.P256(), derive(fmt.Sprint("sftp ecdsa ", n)))
	}
	for _, private := range []any{ed25519.NewKeyFromSeed(derive("sftp ed25519")), older} {
		key, _ := ssh.NewSignerFromKey(private) // it knows both kinds
		keys, public = append(keys, key), append(public, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey()))))
	}
	return keys, public
}

// Serve answers until the context ends. Uploads under way can then be resumed.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	s.delivered = expirable.NewLRU[sendersFile, File](10_000, nil, showDelivered)
	s.open = map[sendersFile]*upload{}
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { s.clearAbandoned(ctx) })
	accept.Serve(ctx, listener, maxConnections, s.serveConnection, s.refuseConnection)
}

var errUnknownKey = errors.New("the key is not among the sender's ssh_keys")

// authorise is asked again for each request that changes or reveals something, so a key that the model drops stops at once.
func (s *Server) authorise(ctx context.Context, user string, key []byte) (*model.Sender, error) {
	sender, err := s.Backend.Sender(ctx, user)
	if err != nil {
		return nil, err
	}
	if sender == nil || !slices.ContainsFunc(sender.SSHKeys, func(line string) bool {
		known, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		return err == nil && bytes.Equal(known.Marshal(), key)
	}) {
		return nil, errUnknownKey
	}
	return sender, nil
}

// idleTimeoutConn ends a connection that says nothing for long.
type idleTimeoutConn struct{ net.Conn }

func (c idleTimeoutConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(idleTimeout)) // a dead connection fails the read
	return c.Conn.Read(p)
}

func (s *Server) serveConnection(ctx context.Context, conn net.Conn) {
	config := &ssh.ServerConfig{
		ServerVersion: serverVersion, MaxAuthTries: 12,
		PublicKeyCallback: func(client ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			_, err := s.authorise(ctx, client.User(), key.Marshal())
			if err != nil {
				s.Log.Info("refused an SFTP key",
					"user", fmt.Sprintf("%.64s", client.User()), "key", ssh.FingerprintSHA256(key), "from", client.RemoteAddr(), "error", err)
			}
			return &ssh.Permissions{Extensions: map[string]string{"key": string(key.Marshal())}}, err
		},
	}
	for _, key := range s.HostKeys {
		config.AddHostKey(key)
	}
	tooSlow := time.AfterFunc(loginTimeout, func() { _ = conn.Close() })
	client, channels, requests, err := ssh.NewServerConn(idleTimeoutConn{conn}, config)
	tooSlow.Stop()
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	var sessions errgroup.Group
	sessions.SetLimit(maxSessions)
	for offered := range channels {
		if offered.ChannelType() != "session" || !sessions.TryGo(func() error { return s.serveSession(ctx, client, offered) }) {
			_ = offered.Reject(ssh.Prohibited, "this server only speaks SFTP, in up to 16 sessions")
		}
	}
	if err := sessions.Wait(); err != nil {
		s.Log.Debug("an SFTP session ended early", "sender", client.User(), "error", err)
	}
}

func (s *Server) serveSession(ctx context.Context, client *ssh.ServerConn, offered ssh.NewChannel) error {
	channel, requests, err := offered.Accept()
	if err != nil {
		return err
	}
	defer channel.Close()
	exit := func(status uint32) {
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{status}))
	}
	for request := range requests {
		isSFTP := request.Type == "subsystem" && string(request.Payload) == "\x00\x00\x00\x04sftp"
		isCommand := request.Type == "exec" || request.Type == "shell"
		_ = request.Reply(isSFTP || isCommand, nil)
		if isCommand {
			_, _ = io.WriteString(channel.Stderr(), "This server only speaks SFTP. Use sftp, or scp from OpenSSH 9 or with -s.\n")
			exit(1)
			return nil
		} else if !isSFTP {
			continue
		}
		go ssh.DiscardRequests(requests)
		f, err := s.openFolder(ctx, model.Fold(client.User()), []byte(client.Permissions.Extensions["key"]))
		if err != nil {
			return err
		}
		defer f.root.Close()
		// The status must go before the channel closes, or scp reports a failure.
		keptOpen := struct {
			io.ReadWriter
			io.Closer
		}{channel, io.NopCloser(nil)}
		err = sftp.NewRequestServer(keptOpen, sftp.Handlers{FileGet: f, FilePut: f, FileCmd: f, FileList: f}).Serve()
		if errors.Is(err, io.EOF) {
			exit(0)
			return nil
		}
		return err
	}
	return nil
}
