package sftp

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/pkg/sftp"

	"dossier/ingest"
)

const (
	checkRoomEvery = 8 << 20
	// Clients keep a few dozen writes in flight; far more gaps are no upload.
	maxSpans = 4096
	// Clients send blocks of about 32 KiB. Much smaller writes of one size are records, which a program writes one by one.
	smallestBlock = 8 << 10
)

type span struct{ from, to int64 }

// upload is a file open for writing. Writes come side by side and in any order, and no message gives the file's size.
type upload struct {
	*folder
	name string
	file *os.File
	// appends says that the client must not write below resumed, the bytes that an earlier connection left. resumedWhole says that it closed the file.
	appends, resumedWhole bool
	closeOnce             func() error

	mu      sync.Mutex
	resumed int64
	written []span // in order, and apart
	// promised is a size that the client has set, which its writes must reach.
	promised, unchecked int64
	failure             error
	// block is the size of the largest write.
	block int64
}

// startUpload moves an unfinished file to the spool. If the node dies now it is gone, which is better than one with holes.
func (f *folder) startUpload(name string, flags sftp.FileOpenFlags) (*upload, error) {
	u, local := &upload{folder: f, name: name, appends: flags.Append}, f.spoolName()
	u.closeOnce = sync.OnceValue(u.finish)
	err := os.Rename(f.local(name), local)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if u.file, err = os.OpenFile(local, os.O_RDWR|os.O_CREATE, closedMode); err != nil {
		return nil, err
	}
	if info, err := u.file.Stat(); err == nil && !flags.Trunc {
		u.resumed, u.resumedWhole = info.Size(), info.Mode() == closedMode
	}
	return u, nil
}

// WriteAt remembers a failure, which pkg/sftp would not, so that Close fails too.
func (u *upload) WriteAt(p []byte, offset int64) (n int, err error) {
	defer u.sanitize(&err)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.unchecked += int64(len(p))
	if u.failure == nil && u.unchecked > checkRoomEvery {
		u.unchecked = 0
		u.failure = u.Backend.HasRoom()
	}
	switch {
	case u.failure != nil || len(p) == 0:
	case offset < 0 || offset > u.FileBytes-int64(len(p)):
		u.failure = u.tooLarge()
	case (u.appends && offset < u.resumed) || len(u.written) == maxSpans:
		u.failure = refusal("the writes do not follow on from what the server has; send the file again from its start")
	default:
		n, u.failure = u.file.WriteAt(p, offset)
		if u.failure == nil {
			u.addSpan(span{offset, offset + int64(n)})
			u.block = max(u.block, int64(n))
		}
	}
	return n, u.failure
}

func (u *upload) tooLarge() error {
	return refusal("%v", &ingest.TooLargeError{Name: u.name, Limit: u.FileBytes})
}

func (u *upload) addSpan(s span) {
	first, _ := slices.BinarySearchFunc(u.written, s.from, func(w span, from int64) int { return cmp.Compare(w.to, from) })
	last := first
	for ; last < len(u.written) && u.written[last].from <= s.to; last++ {
		s = span{min(s.from, u.written[last].from), max(s.to, u.written[last].to)}
	}
	u.written = slices.Replace(u.written, first, last, s)
}

func (u *upload) resize(size int64) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if size > u.FileBytes {
		u.failure = u.tooLarge()
		return u.failure
	}
	u.promised = size
	u.resumed = min(u.resumed, size)
	u.written = slices.DeleteFunc(u.written, func(s span) bool { return s.from >= size })
	if n := len(u.written); n > 0 {
		u.written[n-1].to = min(u.written[n-1].to, size)
	}
	return nil
}

// prefix is how many bytes from the start are all there. A client that writes
// from the very start is sending a new file, and what an earlier connection left is no part of it.
func (u *upload) prefix() (size int64, whole bool) {
	switch {
	case len(u.written) == 0:
		return u.resumed, (u.resumedWhole || u.resumed == 0) && u.resumed >= u.promised
	case u.written[0].from > u.resumed:
		return u.resumed, false
	}
	size = u.written[0].to
	return size, len(u.written) == 1 && size >= u.promised
}

// endsWithABlock reports whether the client has written several full blocks and no shorter one, without saying that the file is that long.
func (u *upload) endsWithABlock() bool {
	if u.promised > 0 || u.block < smallestBlock || len(u.written) != 1 {
		return false
	}
	length := u.written[0].to - u.written[0].from
	return length > u.block && length%u.block == 0
}

func (u *upload) shown() File {
	u.mu.Lock()
	defer u.mu.Unlock()
	size, _ := u.prefix()
	return File{Path: u.name, Bytes: size, At: time.Now()}
}

// TransferError says that the connection has gone. Close is called next, just as after a clean end.
func (u *upload) TransferError(error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.failure = cmp.Or(u.failure, errCutOff)
}

var errCutOff = refusal("the upload is not whole, so nothing was delivered; resume it on the same node, or send it again")

func (u *upload) Close() error { return u.closeOnce() }

// finish delivers a whole file that has its final name. Any other is kept, as far as it has no holes.
func (u *upload) finish() (err error) {
	defer u.sanitize(&err)
	defer func() {
		u.openMu.Lock()
		defer u.openMu.Unlock()
		delete(u.open, sendersFile{u.sender, u.name})
		u.openFiles--
	}()
	u.mu.Lock()
	size, whole := u.prefix()
	failure, wholeBlocks := u.failure, u.endsWithABlock()
	if u.resumedWhole && size < u.resumed {
		failure = cmp.Or(failure, refusal("the writes cover only part of the file that was there, so both are dropped; send the whole file again"))
	}
	u.mu.Unlock()
	if !whole {
		failure = cmp.Or(failure, errCutOff)
	}
	local, mode := u.file.Name(), closedMode
	if failure != nil {
		mode = cutOffMode
	}
	err = errors.Join(u.file.Truncate(size), u.file.Chmod(mode))
	if err == nil && failure == nil && !temporary.MatchString(u.name) {
		if err = u.file.Close(); err == nil {
			return u.deliver(u.name, local, size, wholeBlocks)
		}
	}
	defer os.Remove(local)
	if err := errors.Join(err, u.file.Sync(), u.file.Close()); err != nil {
		return err
	}
	if failure != nil && (size == 0 || !errors.Is(failure, errCutOff)) {
		return failure
	}
	return cmp.Or(u.root.MkdirAll(path.Dir(u.name), 0o700), os.Rename(local, u.local(u.name)), failure)
}
