package hadoop

import (
	"fmt"
	"os/exec"
	"path/filepath"

	"dossier/tests/daemon"
)

// java runs a class with the cluster's settings, and its own on top.
func (c *Cluster) java(name string, own settings, class string, arguments ...string) *exec.Cmd {
	flags := []string{
		"-Xmx1500m", "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true",
		"-Djava.security.krb5.conf=" + c.Path("krb5.conf"), "-Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true",
		"-Dself=" + c.Path(name), "-Dport=0", "-cp", c.Path("conf") + string(filepath.ListSeparator) + c.jars + "/*",
	}
	// The quick compiler alone starts sooner and leaves the cores to the test.
	if !c.Optimised {
		flags = append(flags, "-XX:TieredStopAtLevel=1")
	}
	for _, opened := range []string{
		"java.lang", "java.lang.reflect", "java.nio", "java.util", "java.util.concurrent", "sun.nio.ch", "jdk.internal.misc", "jdk.internal.ref",
	} {
		flags = append(flags, "--add-opens=java.base/"+opened+"=ALL-UNNAMED")
	}
	for key, value := range own {
		flags = append(flags, fmt.Sprintf("-D%s=%v", key, value))
	}
	return exec.Command("java", append(append(flags, class), arguments...)...)
}

func (c *Cluster) daemon(name, ready string, command func() *exec.Cmd) *daemon.Daemon {
	d := daemon.New(c.folder, name, ready, command)
	c.daemons = append(c.daemons, d)
	return d
}

func (c *Cluster) javaDaemon(name, ready string, own settings, class string, arguments ...string) *daemon.Daemon {
	return c.daemon(name, ready, func() *exec.Cmd { return c.java(name, own, class, arguments...) })
}
