package sftp

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/sftp"

	"dossier/model"
)

// File is what a listing shows. It is an fs.FileInfo.
type File struct {
	Path  string
	Bytes int64
	At    time.Time

	isFolder bool
	content  []byte
	delivery uint64
}

// Receipt is the outbox's file about a delivery, named after the delivery's first file.
func Receipt(fileName string, delivery uint64, at time.Time, content []byte) File {
	return File{Path: fmt.Sprintf("%.200s.%d.json", fileName, delivery), Bytes: int64(len(content)), At: at, content: content, delivery: delivery}
}

func (f File) Name() string       { return path.Base(f.Path) }
func (f File) Size() int64        { return f.Bytes }
func (f File) ModTime() time.Time { return f.At }
func (f File) IsDir() bool        { return f.isFolder }
func (f File) Sys() any           { return nil }

func (f File) Mode() fs.FileMode {
	if f.isFolder {
		return fs.ModeDir | 0o755
	}
	return 0o644
}

func folderNamed(name string) File { return File{Path: name, At: time.Now(), isFolder: true} }

func fileOf(name string, info fs.FileInfo) File {
	return File{Path: name, Bytes: info.Size(), At: info.ModTime(), isFolder: info.IsDir()}
}

type listing []File

func (l listing) ListAt(into []fs.FileInfo, offset int64) (n int, err error) {
	for ; n < len(into) && offset+int64(n) < int64(len(l)); n++ {
		into[n] = l[offset+int64(n)]
	}
	if n < len(into) {
		err = io.EOF
	}
	return n, err
}

func (f *folder) receipt(name string) (File, error) {
	if id, _ := strconv.ParseUint(strings.TrimPrefix(path.Ext(strings.TrimSuffix(name, ".json")), "."), 10, 64); id != 0 {
		if receipts, err := f.Backend.Receipts(f.ctx, f.sender, id); err != nil {
			return File{}, err
		} else if len(receipts) == 1 && receipts[0].Path == name {
			return receipts[0], nil
		}
	}
	return File{}, fs.ErrNotExist
}

// Fileread implements sftp.FileReader. Only receipts can be read: a stolen key must not give back what was sent.
func (f *folder) Fileread(r *sftp.Request) (_ io.ReaderAt, err error) {
	defer f.sanitize(&err)
	name, inOutbox, err := locate(r.Filepath)
	if err == nil {
		_, err = f.authorised()
	}
	if err != nil {
		return nil, err
	} else if !inOutbox {
		return nil, sftp.ErrSSHFxPermissionDenied
	}
	receipt, err := f.receipt(name)
	return bytes.NewReader(receipt.content), err
}

// Filelist implements sftp.FileLister.
func (f *folder) Filelist(r *sftp.Request) (_ sftp.ListerAt, err error) {
	defer f.sanitize(&err)
	if _, err := f.authorised(); err != nil {
		return nil, err
	}
	found, err := f.stat(r.Filepath)
	switch name, inOutbox, _ := locate(r.Filepath); {
	case err != nil:
		return nil, err
	case r.Method == "Stat":
		return listing{found}, nil
	case r.Method != "List" || !found.isFolder:
		return nil, sftp.ErrSSHFxOpUnsupported
	case inOutbox:
		receipts, err := f.Backend.Receipts(f.ctx, f.sender, 0)
		return listing(receipts), err
	case r.Filepath == "/":
		return append(listing{folderNamed(inbox), folderNamed(outbox)}, f.list(name)...), nil
	default:
		return f.list(name), nil
	}
}

func (f *folder) waiting(name string) (File, bool) {
	files := f.Backend.Waiting(f.sender)
	if i := slices.IndexFunc(files, func(file File) bool { return file.Path == name }); i >= 0 {
		return files[i], true
	}
	return File{}, false
}

func (f *folder) stat(clientPath string) (File, error) {
	name, inOutbox, err := locate(clientPath)
	switch {
	case err != nil:
		return File{}, err
	case name == ".":
		return folderNamed(clientPath), nil
	case inOutbox:
		return f.receipt(name)
	}
	if u := f.upload(name); u != nil {
		return u.shown(), nil
	}
	if info, err := f.root.Stat(name); err == nil {
		return fileOf(name, info), nil
	}
	if file, found := f.waiting(name); found {
		return file, nil
	}
	if file, found := f.delivered.Peek(sendersFile{f.sender, name}); found {
		return file, nil
	}
	// Each table has a folder, for files whose names do not say it.
	isTable := func(t model.SenderTable) bool { return model.SameName(t.Table, name) }
	if sender, _ := f.authorised(); sender != nil && slices.ContainsFunc(sender.Tables, isTable) {
		return folderNamed(name), nil
	}
	return File{}, fs.ErrNotExist
}

func (f *folder) list(name string) listing {
	files := map[string]File{}
	for _, key := range f.delivered.Keys() {
		if file, found := f.delivered.Peek(key); found && key.sender == f.sender {
			files[file.Path] = file
		}
	}
	for _, file := range f.Backend.Waiting(f.sender) {
		files[file.Path] = file
	}
	f.openMu.Lock()
	open := slices.Collect(maps.Values(f.open))
	f.openMu.Unlock()
	for _, u := range open {
		if u.sender == f.sender {
			files[u.name] = u.shown()
		}
	}
	entries, _ := fs.ReadDir(f.root.FS(), name) // the folder may exist only in the paths of delivered files
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files[path.Join(name, entry.Name())] = fileOf(path.Join(name, entry.Name()), info)
		}
	}
	maps.DeleteFunc(files, func(own string, _ File) bool { return path.Dir(own) != name })
	return slices.SortedFunc(maps.Values(files), func(a, b File) int { return strings.Compare(a.Path, b.Path) })
}
