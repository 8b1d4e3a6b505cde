package lake

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// LinkOrCopy gives an open file another name, which the sweeper and the cache cannot remove. Across file systems it has to copy.
func LinkOrCopy(source *os.File, path string) error {
	// It goes by the descriptor, since the cache may have renamed the file.
	if unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", source.Fd()), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW) == nil {
		return nil
	}
	target, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
