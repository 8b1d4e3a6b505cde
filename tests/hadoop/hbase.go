package hadoop

import (
	"errors"
	"fmt"

	"dossier/tests/daemon"
)

func (c *Cluster) startHBase() error {
	port := c.freePort()
	c.zooKeeper = fmt.Sprintf("%s:%d", c.Host, port)
	site := settings{
		"hbase.cluster.distributed":                   true,
		"hbase.rootdir":                               c.fileSystem() + "/hbase",
		"hbase.tmp.dir":                               "${self}",
		"hbase.zookeeper.quorum":                      c.zooKeeper,
		"zookeeper.session.timeout":                   10_000,
		"hbase.hfile.compaction.discharger.interval":  2000, // a region that has split can soon split again
		"hbase.wal.provider":                          "filesystem",
		"hbase.master.hostname":                       c.Host,
		"hbase.master.ipc.address":                    c.bindAddress(),
		"hbase.master.port":                           "${port}",
		"hbase.master.info.port":                      -1,
		"hbase.unsafe.regionserver.hostname":          c.Host,
		"hbase.regionserver.ipc.address":              c.bindAddress(),
		"hbase.regionserver.port":                     "${port}",
		"hbase.regionserver.info.port":                -1,
		"hbase.regionserver.logroll.period":           60_000,
		"hbase.master.store.region.walroll.period.ms": 60_000, // a new log has all DataNodes again
		"ipc.client.rpc-timeout.ms":                   10_000, // or HBase itself waits minutes for a frozen NameNode
		"hbase.master.wait.on.regionservers.timeout":  500,
		"hbase.master.wait.on.regionservers.interval": 500,
	}
	err := errors.Join(
		c.write("conf/zoo.cfg", fmt.Sprintf("dataDir=%s\nclientPortAddress=%s\nclientPort=%d\ntickTime=1000\nmaxClientCnxns=0\nadmin.enableServer=false\n",
			c.Path("zookeeper"), c.Host, port)),
		c.secureHBase(site), c.writeSite("hbase", site))
	if err != nil {
		return err
	}
	c.ZooKeeper = c.javaDaemon("zookeeper", "binding to port", nil, "org.apache.zookeeper.server.ZooKeeperServerMain", c.Path("conf/zoo.cfg"))
	if err := daemon.Start(c.ZooKeeper); err != nil {
		return err
	}
	c.Master = c.master("master", "Master has completed initialization")
	for i := range max(1, c.Options.RegionServers) {
		c.RegionServers = append(c.RegionServers, c.javaDaemon(fmt.Sprint("regionserver-", i), "Serving as",
			settings{"port": c.serverPort()}, "org.apache.hadoop.hbase.regionserver.HRegionServer", "start"))
	}
	if err := errors.Join(daemon.Start(append([]*daemon.Daemon{c.Master}, c.RegionServers...)...), c.openAdmin()); err != nil || !c.Kerberos {
		return err
	}
	return c.makeNamespace()
}

func (c *Cluster) master(name, ready string) *daemon.Daemon {
	return c.javaDaemon(name, ready, settings{"port": c.serverPort()}, "org.apache.hadoop.hbase.master.HMaster", "start")
}

// StartBackupMaster starts one that takes over when the active master is lost.
func (c *Cluster) StartBackupMaster() (*daemon.Daemon, error) {
	backup := c.master("backup-master", "Another master is the active master")
	return backup, daemon.Start(backup)
}
