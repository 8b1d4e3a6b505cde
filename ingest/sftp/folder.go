package sftp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"syscall"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pkg/sftp"

	"dossier/catalog"
	"dossier/model"
)

const (
	inbox, outbox = "inbox", "outbox"
	maxOpenFiles  = 64
	longestPath   = 1024
	// An unfinished file is kept this long after its last byte.
	unfinishedRetention = 48 * time.Hour
)

// A file in a sender's folder either was closed under a temporary name, or
// was cut off. Its mode says which, since a mode moves with a rename.
const (
	closedMode fs.FileMode = 0o600
	cutOffMode fs.FileMode = 0o700
)

// The names under which clients and scripts write a file before they rename it.
var temporary = regexp.MustCompile(`(?i)(^|/)([.~]|te?mp/)|[._](part|partial|filepart|te?mp|uploading|inprogress|writing)$`)

// folder is one session's view of its sender's folder.
type folder struct {
	*Server
	ctx    context.Context
	sender string
	key    []byte
	// root keeps every path inside, whatever it says.
	root *os.Root
	// openFiles is guarded by openMu.
	openFiles int
}

func (s *Server) openFolder(ctx context.Context, sender string, key []byte) (*folder, error) {
	local := filepath.Join(s.Folders, sender)
	if err := os.MkdirAll(local, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(local)
	return &folder{Server: s, ctx: ctx, sender: sender, key: key, root: root}, err
}

// locate gives a client's path as a name in the inbox or the outbox. The top folder is the inbox too, for clients that are told no path.
func locate(clientPath string) (name string, inOutbox bool, err error) {
	if len(clientPath) > longestPath || !utf8.ValidString(clientPath) || strings.ContainsFunc(clientPath, unicode.IsControl) {
		return "", false, refusal("a path must be UTF-8 text of at most %d bytes, without control characters", longestPath)
	}
	name = strings.TrimPrefix(path.Clean("/"+clientPath), "/")
	if box, rest, _ := strings.Cut(name, "/"); box == inbox || box == outbox {
		name, inOutbox = rest, box == outbox
	}
	return path.Clean(name), inOutbox, nil
}

func refusal(format string, args ...any) error {
	return &catalog.Problem{Reason: fmt.Sprintf(format, args...)}
}

// sanitize keeps hosts and local paths out of what a client is told, and a panic from ending the node.
func (f *folder) sanitize(err *error) {
	if value := recover(); value != nil {
		*err = fmt.Errorf("a request crashed: %v\n%s", value, debug.Stack())
	}
	switch {
	case *err == nil || errors.As(*err, new(*catalog.Problem)) || errors.Is(*err, sftp.ErrSSHFxOpUnsupported):
	case errors.Is(*err, fs.ErrNotExist), errors.Is(*err, syscall.ENOTDIR):
		*err = sftp.ErrSSHFxNoSuchFile
	case errors.Is(*err, errUnknownKey), errors.Is(*err, sftp.ErrSSHFxPermissionDenied):
		*err = sftp.ErrSSHFxPermissionDenied
	default:
		f.Log.Warn("an SFTP request failed", "sender", f.sender, "error", withoutName(*err))
		*err = errors.New("the server cannot do that just now; try again later")
	}
}

// withoutName takes the file's name out of an error for the log, since senders put customers' names in file names.
func withoutName(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", failed.Op, failed.Err)
	} else if failed, ok := errors.AsType[*os.LinkError](err); ok {
		return fmt.Errorf("%s: %w", failed.Op, failed.Err)
	}
	return err
}

func (f *folder) authorised() (*model.Sender, error) { return f.authorise(f.ctx, f.sender, f.key) }

// Filewrite implements sftp.FileWriter.
func (f *folder) Filewrite(r *sftp.Request) (_ io.WriterAt, err error) {
	defer f.sanitize(&err)
	name, inOutbox, err := locate(r.Filepath)
	if err != nil {
		return nil, err
	}
	if info, _ := f.root.Stat(name); inOutbox || (info != nil && info.IsDir()) {
		return nil, sftp.ErrSSHFxPermissionDenied
	}
	if _, err := f.authorised(); err != nil {
		return nil, err
	}
	if err := f.Backend.CanAccept(f.ctx); err != nil {
		return nil, err
	}
	f.takeOver(name)
	f.openMu.Lock()
	defer f.openMu.Unlock()
	if f.open[sendersFile{f.sender, name}] != nil || f.openFiles == maxOpenFiles {
		return nil, refusal("the file is open already, or %d others are; close one first", maxOpenFiles)
	}
	u, err := f.startUpload(name, r.Pflags())
	if err == nil {
		f.open[sendersFile{f.sender, name}] = u
		f.openFiles++
	}
	return u, err
}

func (f *folder) spoolName() string { return filepath.Join(f.Spool, "sftp-"+rand.Text()) }

// local is safe to use outside root: locate has cleaned the name, and nobody can make a link there.
func (f *folder) local(name string) string {
	return filepath.Join(f.root.Name(), filepath.FromSlash(name))
}

// deliver hands a whole file in the spool to the cluster.
func (f *folder) deliver(name, local string, size int64, wholeBlocks bool) error {
	sender, err := f.authorised()
	if err != nil {
		return errors.Join(err, os.Remove(local))
	}
	if err := f.Backend.Take(f.ctx, sender, name, local, wholeBlocks); err != nil {
		return err
	}
	_ = f.root.Remove(name) // what an earlier connection may have left of it
	f.delivered.Add(sendersFile{f.sender, name}, File{Path: name, Bytes: size, At: time.Now()})
	return nil
}

// Filecmd implements sftp.FileCmder.
func (f *folder) Filecmd(r *sftp.Request) (err error) {
	defer f.sanitize(&err)
	name, inOutbox, err := locate(r.Filepath)
	if err != nil {
		return err
	}
	if r.Method == "Setstat" {
		return f.setSize(r, name)
	}
	if _, err := f.authorised(); err != nil {
		return err
	}
	switch {
	case inOutbox && r.Method == "Remove":
		receipt, err := f.receipt(name)
		if err != nil {
			return err
		}
		return f.Backend.DropReceipt(f.ctx, f.sender, receipt.delivery)
	case r.Method == "Mkdir" && name == ".":
		return nil
	case inOutbox || name == ".":
		return sftp.ErrSSHFxPermissionDenied
	case r.Method == "Mkdir":
		if err := f.Backend.HasRoom(); err != nil {
			return err
		}
		return f.root.MkdirAll(name, 0o700)
	case r.Method == "Rmdir", r.Method == "Remove":
		return f.remove(name)
	case r.Method == "Rename", r.Method == "PosixRename":
		return f.rename(name, r.Target)
	}
	return sftp.ErrSSHFxOpUnsupported
}

// setSize answers Setstat. Only a size has an effect; times and modes are accepted and ignored.
func (f *folder) setSize(r *sftp.Request, name string) error {
	if !r.AttrFlags().Size {
		return nil
	}
	size := int64(min(r.Attributes().Size, 1<<62))
	if u := f.upload(name); u != nil && u.folder == f {
		return u.resize(size)
	}
	file, err := f.stat(r.Filepath)
	if err == nil && file.Size() != size {
		err = refusal("a file's size can be changed only while it is open; send it again")
	}
	return err
}

func (f *folder) upload(name string) *upload {
	f.openMu.Lock()
	defer f.openMu.Unlock()
	return f.open[sendersFile{f.sender, name}]
}

// takeOver ends another session's upload as cut off, so that it cannot come back after what is done under its name now.
func (f *folder) takeOver(name string) {
	if u := f.upload(name); u != nil && u.folder != f {
		u.TransferError(nil)
		_ = u.Close() // its own client is told
	}
}

// remove cannot take back what has been delivered. It only stops that showing.
func (f *folder) remove(name string) error {
	f.takeOver(name)
	shown := f.delivered.Remove(sendersFile{f.sender, name})
	err := f.root.Remove(name)
	if _, waits := f.waiting(name); waits {
		return f.Backend.Withdraw(f.ctx, f.sender, name)
	} else if errors.Is(err, syscall.ENOTEMPTY) {
		return refusal("the folder is not empty")
	} else if shown {
		return nil
	}
	return err
}

// rename serves both Rename and PosixRename, and always replaces its target, since a name may be delivered again and again.
func (f *folder) rename(from, target string) error {
	to, inOutbox, err := locate(target)
	if err != nil || inOutbox || to == "." {
		return cmp.Or(err, error(sftp.ErrSSHFxPermissionDenied))
	}
	f.takeOver(to)
	info, err := f.root.Stat(from)
	shown, wasDelivered := f.delivered.Peek(sendersFile{f.sender, from})
	switch _, waits := f.waiting(from); {
	case f.upload(from) != nil:
		return refusal("close the file before renaming it")
	case err != nil && wasDelivered && !waits:
		f.delivered.Remove(sendersFile{f.sender, from})
		shown.Path = to
		f.delivered.Add(sendersFile{f.sender, to}, shown)
		return nil
	case waits || (err == nil && info.IsDir()):
		return refusal("a folder, or a file that waits for its marker, cannot be renamed; send the file under its new name")
	case err != nil:
		return err
	case temporary.MatchString(to):
		return errors.Join(f.root.MkdirAll(path.Dir(to), 0o700), f.root.Rename(from, to))
	case info.Mode() == cutOffMode:
		return refusal("the file's upload was cut off; resume it, or send it again")
	}
	// It keeps its temporary name until it is durable, so that the rename can be tried again.
	local := f.spoolName()
	if err := errors.Join(f.Backend.CanAccept(f.ctx), os.Link(f.local(from), local)); err != nil {
		_ = os.Remove(local)
		return err
	}
	err = f.deliver(to, local, info.Size(), false)
	if err == nil || errors.As(err, new(*catalog.Problem)) {
		_ = f.root.Remove(from) // or else it is cleared as abandoned
	}
	return err
}

// clearAbandoned removes unfinished files that nobody has come back for.
func (s *Server) clearAbandoned(ctx context.Context) {
	for pause := time.Duration(0); ; pause = time.Hour {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		_ = filepath.WalkDir(s.Folders, func(local string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return nil // the next round tries again
			}
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > unfinishedRetention {
				err := os.Remove(local)
				s.Log.Warn("removed an SFTP upload that was never finished", "bytes", info.Size(), "modified", info.ModTime(), "error", withoutName(err))
			}
			return nil
		})
	}
}
