//go:build chaos

package chaos

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"dossier/tests/harness"
	"dossier/tests/sandbox"
)

// A host's disk is ext4 on a loop device, whose image is in memory. Only root can mount that; other users get a tmpfs, and no power cuts.
func canCutPower() bool { return !sandbox.InUserNamespace() }

// The options keep ext4 from writing by itself what a program has not synced: every five seconds, and when a file replaces another.
func (h *host) mountImage() error {
	return sandbox.Run("mount -t ext4 -o loop,commit=3600,noauto_da_alloc " + h.disk + ".img " + h.disk)
}

func (h *host) makeDisk() error {
	if err := os.MkdirAll(h.disk, 0o700); err != nil {
		return err
	}
	if !canCutPower() {
		return sandbox.Run("mount -t tmpfs -o size=512m disk " + h.disk)
	}
	return errors.Join(sandbox.Run("mkfs.ext4 -q -m 0 -b 4096 "+h.disk+".img 512M"), h.mountImage())
}

// fillDisk leaves not one block.
func (h *host) fillDisk() {
	filler, err := os.Create(h.disk + "/filler")
	harness.Check(h, err)
	defer filler.Close()
	var filled int64
	for step := int64(64 << 20); step >= 4096; {
		if err := unix.Fallocate(int(filler.Fd()), 0, filled, step); errors.Is(err, syscall.ENOSPC) {
			step /= 2
		} else {
			harness.Check(h, err)
			filled += step
		}
	}
}

// emptyDisk undoes fillDisk, and syncs that, or a power cut soon after would bring the filler back.
func (h *host) emptyDisk() {
	folder, err := os.Open(h.disk)
	harness.Check(h, err)
	harness.Check(h, errors.Join(os.Remove(h.disk+"/filler"), folder.Sync(), folder.Close()))
}

// EXT4_IOC_SHUTDOWN and EXT4_GOING_FLAGS_NOLOGFLUSH, from linux/ext4.h.
const shutDown, withoutFlushing = 0x8004587d, 2

// dropUnsyncedWrites stops the file system dead and mounts it again. That loses the dirty pages, and the changes to names and sizes
// that the journal has not committed. It keeps what the kernel has written back by itself, after half a minute by default,
// and any change to a name that came before another file's sync. The node must not be running.
func (h *host) dropUnsyncedWrites() {
	canary, err := os.CreateTemp(h.disk, "canary-")
	harness.Check(h, err)
	_, err = canary.WriteString("never synced")
	harness.Check(h, errors.Join(err, unix.IoctlSetPointerInt(int(canary.Fd()), shutDown, withoutFlushing)))
	_ = canary.Close() // it may fail, on a file system that is shut down
	// The node's SQL engines end a moment after it, and have its files open until then.
	harness.Eventually(h, "the disk can be unmounted", func() bool { return sandbox.Run("umount "+h.disk) == nil })
	harness.Check(h, h.mountImage())
	if kept, _ := os.ReadFile(canary.Name()); len(kept) > 0 {
		h.Fatal("the power cut kept a write that was never synced, so it tests nothing")
	}
}
