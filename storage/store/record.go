package store

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"dossier/catalog"
)

// State says what a record stands for.
type State string

// The states. A removal is a record too, since an HBase delete would hide later writes with older stamps.
const (
	Live     State = "live"
	Removed  State = "removed"
	Conflict State = "conflict"  // the body lists the keys of the root rows that claim the document
	TooLarge State = "too-large" // there is no body
	Damaged  State = "damaged"   // never stored: the record's line cannot be read, or fails its checksum
)

// Record is one version of one document.
type Record struct {
	Key   string
	Stamp uint64
	State State
	Model uint64 // the version of the model that shaped the body
	Hash  uint64 // of the body
	Size  int    // of the body, also where a scan left it out
	Body  []byte
	// Format is the version of catalog.DocumentFormat to write it in.
	Format int
	// Erased says that someone has been taken out of it since it was built. Replaces is then the size of the body that it is written over.
	Erased   bool
	Replaces int

	// Buffer is set by a back end that has decoded Body into one of BodyBuffers. Release gives it back.
	Buffer *[]byte
}

// BodyBuffers is a pool of *[]byte, for back ends to decode bodies into.
var BodyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Release may be called once a record's body is no longer used, and spares the next read an allocation.
func (r *Record) Release() {
	const mostKept = 1 << 20
	if r.Buffer != nil && cap(r.Body) <= mostKept {
		*r.Buffer = r.Body
		BodyBuffers.Put(r.Buffer)
	}
	r.Body, r.Buffer = nil, nil
}

// NewRecord fills in what follows from the body.
func NewRecord(key string, stamp uint64, state State, model uint64, body []byte) Record {
	return Record{Key: key, Stamp: stamp, State: state, Model: model, Hash: xxhash.Sum64(body), Size: len(body), Body: body, Format: 1}
}

const erasedWord = "erased"

// Rewritten gives the record that takes this one's place, with a body from which someone has been erased. Without a body it is a removal.
func (r *Record) Rewritten(body []byte) Record {
	state := r.State
	if body == nil {
		state = Removed
	}
	next := NewRecord(r.Key, r.Stamp, state, r.Model, body)
	next.Format, next.Erased, next.Replaces = catalog.DocumentFormat.Latest(), true, r.Size
	return next
}

// AppendMeta writes all but key, stamp and body as one line of text, format version first.
// From version 2 the line ends in a checksum of itself, the key and the stamp.
func (r *Record) AppendMeta(dst []byte) []byte {
	start := len(dst)
	dst = fmt.Appendf(dst, "%d %s %d %016x %d", r.Format, r.State, r.Model, r.Hash, r.Size)
	if r.Format < 2 {
		return dst
	}
	if r.Erased {
		dst = append(dst, " "+erasedWord...)
	}
	return strconv.AppendUint(append(dst, ' '), uint64(r.lineChecksum(dst[start:])), 16)
}

func (r *Record) lineChecksum(line []byte) uint32 {
	return uint32(xxhash.Sum64(line) ^ xxhash.Sum64String(r.Key) ^ r.Stamp)
}

// ReadMeta parses what AppendMeta wrote. Key and Stamp must be set first, since the checksum covers them.
// A damaged line gives the state Damaged and no error, so that a rebuild can list its key and write it again.
func (r *Record) ReadMeta(meta []byte) error {
	words := strings.Fields(string(meta))
	r.State = Damaged
	if len(words) < 5 {
		return nil
	}
	version, _ := strconv.Atoi(words[0])
	if version != 1 || len(words) > 5 {
		last := words[len(words)-1]
		sum, err := strconv.ParseUint(last, 16, 32)
		if err != nil || uint32(sum) != r.lineChecksum(meta[:len(meta)-len(last)-1]) {
			return nil
		}
	}
	if err := catalog.DocumentFormat.Check("a stored document", version); err != nil {
		return err
	}
	model, modelErr := strconv.ParseUint(words[2], 10, 64)
	hash, hashErr := strconv.ParseUint(words[3], 16, 64)
	size, sizeErr := strconv.Atoi(words[4])
	state := State(words[1])
	if errors.Join(modelErr, hashErr, sizeErr) == nil && (state == Live || state == Removed || state == Conflict || state == TooLarge) {
		r.State, r.Model, r.Hash, r.Size, r.Format = state, model, hash, size, version
		r.Erased = len(words) > 6 && words[5] == erasedWord
	}
	return nil
}

// Intact reports whether the record is as it was written. It needs the body.
func (r *Record) Intact() bool { return r.State != Damaged && xxhash.Sum64(r.Body) == r.Hash }
