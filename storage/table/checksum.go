package table

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"dossier/catalog"
	"dossier/storage/codec"
	"dossier/storage/lake"
	"dossier/storage/memory"
)

// No stored byte counts before it has been checked.
//
// A cursor checks a Parquet file's tail when it first opens it, and each page as it decodes it.
// Any other reader, such as DuckDB, gets a file from Open, which checks all of it first.
// A reader that finds something amiss only fails and tells Files.Suspect. Whether the
// lake's file is damaged, or just this node's copy of it, is then for Inspect to say.

const (
	// A large file that has passed is not read again for this long, unless it changes. A dashboard would otherwise pay for it with each query.
	trustedFor   = time.Minute
	trustedAbove = 1 << 20
	mostTrusted  = 1 << 14
)

var copyBuffers = sync.Pool{New: func() any { return new([memory.BlockBytes]byte) }}

func copyAll(sum hash.Hash, local io.ReaderAt, size int64) error {
	buffer := copyBuffers.Get().(*[memory.BlockBytes]byte)
	defer copyBuffers.Put(buffer)
	_, err := io.CopyBuffer(sum, io.NewSectionReader(local, 0, size), buffer[:])
	return err
}

// Measure gives the Bytes and Checksum of a local file that Dossier has written.
func Measure(local *os.File) (size int64, checksum string, err error) {
	info, err := local.Stat()
	if err != nil {
		return 0, "", err
	}
	sum := crc32.New(codec.Castagnoli)
	err = copyAll(sum, local, info.Size())
	return info.Size(), hex.EncodeToString(sum.Sum(nil)), err
}

// Verify reads a whole local file, and returns a *lake.DamageError unless it is the one described.
func Verify(local *os.File, file catalog.File) error {
	info, err := local.Stat()
	switch {
	case err != nil:
		return err
	case file.Checksum == "" && file.Lists > 0: // the first release gave a manifest the size of the files that it lists
		return nil
	case info.Size() != file.Bytes && file.Lists == 0 && !IsCompressed(local, file):
		return lake.Damaged(file, "it has %d bytes, and %d were written", info.Size(), cmp.Or(file.CompressedBytes, file.Bytes))
	case LacksChecksum(file):
		return lake.AsDamage(file, codec.VerifyPages(local, file))
	case file.Checksum == "" && !IsCompressed(local, file):
		return nil
	}
	sum, name := hash.Hash(crc32.New(codec.Castagnoli)), "checksum"
	if len(file.Checksum) == 2*sha256.Size {
		sum, name = sha256.New(), "SHA-256"
	}
	if IsCompressed(local, file) {
		err = Decompress(sum, local, file)
	} else {
		err = lake.AsDamage(file, copyAll(sum, local, info.Size()))
	}
	if err == nil && file.Checksum != "" && hex.EncodeToString(sum.Sum(nil)) != file.Checksum {
		return lake.Damaged(file, "its %s is not %s", name, file.Checksum)
	}
	return err
}

// IsCompressed tells an original's compressed copy from the file as it was received, which a person may have put back in its place.
func IsCompressed(local *os.File, file catalog.File) bool {
	if file.CompressedBytes == 0 {
		return false
	}
	info, err := local.Stat()
	return err == nil && info.Size() == file.CompressedBytes
}

// Decompress writes out a compressed original. An error of the destination's comes back as it is, and any other is damage.
func Decompress(to io.Writer, local *os.File, file catalog.File) error {
	in, _ := zstd.NewReader(io.NewSectionReader(local, 0, file.CompressedBytes), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
	defer in.Close()
	_, err := in.WriteTo(to)
	if failed, isOfFile := errors.AsType[*fs.PathError](err); isOfFile && failed.Path != local.Name() {
		return err
	} else if isOfFile {
		return lake.AsDamage(file, err)
	} else if err != nil {
		return lake.Damaged(file, "it cannot be decompressed (%v), and its checksum should be %s", err, file.Checksum)
	}
	return nil
}

// LacksChecksum finds the first release's Parquet files. Those that Spark writes
// have no checksum either, but their reader, parquet-go, checks each page by itself.
func LacksChecksum(file catalog.File) bool {
	_, ownName := catalog.FenceOf(file.Name)
	return file.Checksum == "" && ownName == file.Name && strings.HasSuffix(file.Name, ".parquet")
}

// verification is how a local file looked when it was last found to be sound.
type verification struct {
	info fs.FileInfo
	at   time.Time
}

// Open opens a lake file once all its bytes have been checked.
func (f *Files) Open(ctx context.Context, file catalog.File) (*os.File, error) {
	local, err := f.openChecked(ctx, file)
	if errors.As(err, new(*lake.DamageError)) {
		f.Lake.Evict(file.Name)
		local, err = f.openChecked(ctx, file)
	}
	if errors.As(err, new(*lake.DamageError)) {
		f.Suspect(file.Name)
	}
	return local, err
}

func (f *Files) openChecked(ctx context.Context, file catalog.File) (*os.File, error) {
	local, err := f.Lake.Open(ctx, file.Name)
	if err != nil {
		return nil, lake.AsDamage(file, err)
	}
	if err := f.VerifyLocal(local, file); err != nil {
		return nil, errors.Join(err, local.Close())
	}
	return local, nil
}

// VerifyLocal is Verify, unless the file has just passed.
func (f *Files) VerifyLocal(local *os.File, file catalog.File) error {
	info, err := local.Stat()
	if err != nil || f.trusts(file.Name, info) {
		return err
	}
	if err := Verify(local, file); err != nil {
		return err
	}
	f.trusted.Add(file.Name, verification{info, time.Now()})
	return nil
}

func (f *Files) trusts(name string, info fs.FileInfo) bool {
	last, found := f.trusted.Get(name)
	return found && info.Size() > trustedAbove && time.Since(last.at) < trustedFor &&
		os.SameFile(last.info, info) && last.info.Size() == info.Size() && last.info.ModTime().Equal(info.ModTime())
}

// Trust counts a file as checked, because this node has just hashed it on its way to the lake.
func (f *Files) Trust(ctx context.Context, file catalog.File) {
	if file.Bytes <= trustedAbove {
		return
	}
	if local, err := f.Lake.Open(ctx, file.Name); err == nil {
		if info, err := local.Stat(); err == nil {
			f.trusted.Add(file.Name, verification{info, time.Now()})
		}
		_ = local.Close()
	}
}

// Inspect checks what the lake itself has of a file, past every cache. It returns
// the file's record with checksums, which a Parquet file of the first release gets only here.
func (f *Files) Inspect(ctx context.Context, file catalog.File) (catalog.File, error) {
	f.Lake.Evict(file.Name)
	f.forget(file.Name)
	local, err := f.openChecked(ctx, file)
	if err != nil {
		return file, err
	}
	defer local.Close()
	if !LacksChecksum(file) {
		return file, nil
	}
	if file.Tail, file.TailChecksum, err = codec.MeasureTail(local, file); err != nil {
		return file, err
	}
	_, file.Checksum, err = Measure(local)
	return file, err
}
