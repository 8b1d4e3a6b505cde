// Package hadoop runs real ZooKeeper, HDFS and HBase servers for tests, from their Maven jars.
package hadoop

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"dossier/packaging/jars"
	"dossier/storage/store/hbase/rpc"
	"dossier/tests/daemon"
)

// Options describe a cluster. The zero value is one server of each kind on loopback.
type Options struct {
	Host string
	// Standby adds a second NameNode, behind the nameservice "test".
	Standby                  bool
	DataNodes, RegionServers int
	// SmallBlocks gives HDFS blocks of 4 MiB, so that a test's files span several.
	SmallBlocks bool
	// Kerberos adds a KDC, and secures HDFS and HBase with it. Host must then be "localhost".
	Kerberos bool
	// Protection is hadoop.rpc.protection and hbase.rpc.protection, under Kerberos. With it, DataNodes also offer AES.
	Protection string
	// HBaseTLS has HBase take only TLS, from clients that have a certificate.
	HBaseTLS bool
	// Optimised lets Java use both its compilers, as at a site. Only the second uses the processor's instructions for AES.
	Optimised bool
	// Captured puts a proxy before each server of HDFS and HBase, for Capture.
	Captured bool
	// OnlyHDFS leaves HBase and ZooKeeper out.
	OnlyHDFS bool
}

// Cluster is a running cluster with fresh data.
type Cluster struct {
	Options
	NameNodes, DataNodes, RegionServers []*daemon.Daemon
	Master, ZooKeeper, KDC              *daemon.Daemon
	NameNodeAddresses                   []string
	// Admin has all rights in HBase.
	Admin   *rpc.Client
	Capture Capture

	folder, jars string
	daemons      []*daemon.Daemon
	active       int
	zooKeeper    string
	// overrides win over the harness's own settings for HDFS.
	overrides settings
}

// settings are Hadoop properties. In a value, ${NAME} is the daemon's Java property of that name.
type settings map[string]any

// Open starts a cluster and waits until it serves.
func Open(options Options) (_ *Cluster, err error) {
	c := &Cluster{Options: options}
	c.Host = cmp.Or(c.Host, "127.0.0.1")
	if c.jars, err = jars.Fetch(); err != nil {
		return nil, err
	}
	if c.folder, err = os.MkdirTemp("", "dossier-hadoop-"); err != nil {
		return nil, err
	}
	steps := []func() error{c.startHDFS, c.startHBase}
	if c.Kerberos {
		steps = []func() error{c.startKDC, c.startHDFS, c.startHBase}
	}
	if c.OnlyHDFS {
		steps = steps[:len(steps)-1]
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	return c, nil
}

// Close kills every server and removes the data.
func (c *Cluster) Close() error {
	for _, d := range c.daemons {
		d.Kill()
	}
	if c.Admin != nil {
		c.Admin.Close()
	}
	c.Capture.close()
	return os.RemoveAll(c.folder)
}

// ReviveHBase starts any of its servers that has exited, as a supervisor would. They abort when their log loses its last DataNode.
func (c *Cluster) ReviveHBase() error {
	return daemon.Start(slices.DeleteFunc(append([]*daemon.Daemon{c.Master}, c.RegionServers...), (*daemon.Daemon).Running)...)
}

// Path names a file of the cluster's, such as "conf" for its HADOOP_CONF_DIR.
func (c *Cluster) Path(name string) string { return filepath.Join(c.folder, name) }

// Lake is the value of --lake for a folder. With a standby, it needs the cluster's configuration.
func (c *Cluster) Lake(folder string) string {
	return c.fileSystem() + "/" + folder
}

// Store is the value of --store for a prefix. With Kerberos, that must start with Namespace and a colon.
func (c *Cluster) Store(prefix string) string { return "hbase://" + c.zooKeeper + "/" + prefix }

// freePort gives ports below the range that the kernel hands to outgoing connections, which could take one first.
func (c *Cluster) freePort() int {
	for ; ; nextPort++ {
		if listener, err := net.Listen("tcp", fmt.Sprintf("%s:%d", c.Host, nextPort)); err == nil {
			_ = listener.Close()
			nextPort++
			return nextPort - 1
		}
	}
}

var nextPort = 20000 + os.Getpid()%100*100

func (c *Cluster) freeAddress() string { return fmt.Sprintf("%s:%d", c.Host, c.freePort()) }

func (c *Cluster) write(name, text string) error {
	if err := os.MkdirAll(filepath.Dir(c.Path(name)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(c.Path(name), []byte(text), 0o600)
}

func (c *Cluster) writeSite(name string, site settings) error {
	type property struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	}
	var file struct {
		XMLName    xml.Name   `xml:"configuration"`
		Properties []property `xml:"property"`
	}
	for key, value := range site {
		file.Properties = append(file.Properties, property{key, fmt.Sprint(value)})
	}
	text, _ := xml.MarshalIndent(file, "", "  ")
	return c.write("conf/"+name+"-site.xml", string(text))
}
