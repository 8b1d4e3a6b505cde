package ingest

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A multipart reader gives 4 KiB at a time, which is too little for a write.
var buffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}

// spooler has the disk write a large file while it arrives, so that little is left to wait for at its end.
type spooler struct {
	file           *os.File
	size, underWay int64
}

func (s *spooler) Write(p []byte) (int, error) {
	n, err := s.file.Write(p)
	s.size += int64(n)
	if s.size-s.underWay >= 4<<20 {
		_ = unix.SyncFileRange(int(s.file.Fd()), s.underWay, s.size-s.underWay, unix.SYNC_FILE_RANGE_WRITE) // only a hint; the lake syncs
		s.underWay = s.size
	}
	return n, err
}

// relay is io.Copy in large pieces, with the writing on a second core.
func relay(to io.Writer, from io.Reader) (int64, error) {
	reading, writing := buffers.Get().(*bufio.Writer), buffers.Get().(*bufio.Writer)
	defer buffers.Put(reading)
	defer buffers.Put(writing)
	source, sink := io.Pipe()
	written := make(chan error)
	go func() {
		_, err := fill(writing, to, source)
		source.CloseWithError(err)
		written <- err
	}()
	size, err := fill(reading, sink, from)
	_ = sink.Close() // it never fails
	return size, cmp.Or(err, <-written)
}

func fill(buffer *bufio.Writer, to io.Writer, from io.Reader) (int64, error) {
	buffer.Reset(struct{ io.Writer }{to}) // or its ReadFrom would take over
	size, err := buffer.ReadFrom(from)
	if err != nil {
		return size, err
	}
	return size, buffer.Flush()
}
