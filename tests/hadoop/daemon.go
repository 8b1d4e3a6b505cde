package hadoop

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const startTimeout = 4 * time.Minute

// Daemon is one server process, which can be killed and started again on the same data.
type Daemon struct {
	name    string
	command func() *exec.Cmd
	log     string
	// ready is what it logs once it serves.
	ready string

	process *os.Process
	exited  chan struct{}
}

// Launch starts the process without waiting for it. It dies with the test, however that ends.
func (d *Daemon) Launch() error {
	_ = os.Rename(d.log, d.log+".before") // there is none at the first start
	log, err := os.Create(d.log)
	if err != nil {
		return err
	}
	defer log.Close()
	command := d.command()
	command.Stdout, command.Stderr, command.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := command.Start(); err != nil {
		return fmt.Errorf("start %s: %w", d.name, err)
	}
	exited := make(chan struct{})
	d.process, d.exited = command.Process, exited
	go func() { _ = command.Wait(); close(exited) }()
	return nil
}

// Running reports whether the process is alive.
func (d *Daemon) Running() bool {
	select {
	case <-d.exited:
		return false
	default:
		return d.process != nil
	}
}

// Await waits until the daemon serves.
func (d *Daemon) Await() error {
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(100 * time.Millisecond) {
		log, _ := os.ReadFile(d.log)
		if bytes.Contains(log, []byte(d.ready)) {
			return nil
		}
		if !d.Running() || time.Now().After(deadline) {
			return fmt.Errorf("%s did not start; its log ends:\n%s", d.name, log[max(0, len(log)-4000):])
		}
	}
}

// Kill ends the process as a power cut would.
func (d *Daemon) Kill() {
	if d.Running() {
		_ = d.process.Kill()
		<-d.exited
	}
}

// Start starts the daemons side by side, and waits until all serve.
func Start(daemons ...*Daemon) error {
	for _, d := range daemons {
		if err := d.Launch(); err != nil {
			return err
		}
	}
	for _, d := range daemons {
		if err := d.Await(); err != nil {
			return err
		}
	}
	return nil
}

// java runs a class with the cluster's settings, and its own on top.
func (c *Cluster) java(name string, own settings, class string, arguments ...string) *exec.Cmd {
	// The quick compiler alone starts sooner and leaves the cores to the test.
	flags := []string{
		"-Xmx1500m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true",
		"-Djava.security.krb5.conf=" + c.Path("krb5.conf"), "-Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true",
		"-Dself=" + c.Path(name), "-Dport=0", "-cp", c.Path("conf") + string(filepath.ListSeparator) + c.jars + "/*",
	}
	for _, opened := range []string{"java.lang", "java.lang.reflect", "java.nio", "java.util", "java.util.concurrent", "sun.nio.ch", "jdk.internal.misc", "jdk.internal.ref"} {
		flags = append(flags, "--add-opens=java.base/"+opened+"=ALL-UNNAMED")
	}
	for key, value := range own {
		flags = append(flags, fmt.Sprintf("-D%s=%v", key, value))
	}
	return exec.Command("java", append(append(flags, class), arguments...)...)
}

func (c *Cluster) daemon(name, ready string, command func() *exec.Cmd) *Daemon {
	d := &Daemon{name: name, ready: ready, command: command, log: c.Path(name + ".log")}
	c.daemons = append(c.daemons, d)
	return d
}

func (c *Cluster) javaDaemon(name, ready string, own settings, class string, arguments ...string) *Daemon {
	return c.daemon(name, ready, func() *exec.Cmd { return c.java(name, own, class, arguments...) })
}

func run(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command.Args[max(0, len(command.Args)-3):], err, output[max(0, len(output)-4000):])
	}
	return nil
}
