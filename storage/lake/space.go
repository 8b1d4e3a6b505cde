package lake

import "syscall"

// Space gives the free and total bytes of a local folder's file system.
func Space(folder string) (free, total int64, err error) {
	var stat syscall.Statfs_t
	err = syscall.Statfs(folder, &stat)
	return int64(stat.Bavail) * stat.Bsize, int64(stat.Blocks) * stat.Bsize, err
}
