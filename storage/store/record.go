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

	buffer *[]byte // that Body lies in, if it is from the pool
}

var bodyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Release may be called once a record's body is no longer used, and spares the next read an allocation.
func (r *Record) Release() {
	const mostKept = 1 << 20
	if r.buffer != nil && cap(r.Body) <= mostKept {
		*r.buffer = r.Body
		bodyBuffers.Put(r.buffer)
	}
	r.Body, r.buffer = nil, nil
}

// NewRecord fills in what follows from the body.
func NewRecord(key string, stamp uint64, state State, model uint64, body []byte) Record {
	return Record{key, stamp, state, model, xxhash.Sum64(body), len(body), body, nil}
}

// appendMeta writes all but key, stamp and body as one line of text, format version first.
func (r *Record) appendMeta(dst []byte) []byte {
	return fmt.Appendf(dst, "%d %s %d %016x %d", catalog.DocumentFormat.Latest(), r.State, r.Model, r.Hash, r.Size)
}

func (r *Record) readMeta(meta []byte) error {
	words := strings.Fields(string(meta))
	version, _ := strconv.Atoi(append(words, "")[0])
	if err := catalog.DocumentFormat.Check("a stored document", version); err != nil {
		return err
	}
	if len(words) != 5 || version == 0 {
		return errors.New("a stored document is damaged; run `dossier scrub`")
	}
	var errs [3]error
	r.State = State(words[1])
	r.Model, errs[0] = strconv.ParseUint(words[2], 10, 64)
	r.Hash, errs[1] = strconv.ParseUint(words[3], 16, 64)
	r.Size, errs[2] = strconv.Atoi(words[4])
	return errors.Join(errs[:]...)
}

// Intact reports whether the body is the one that was written.
func (r *Record) Intact() bool { return xxhash.Sum64(r.Body) == r.Hash }
