package hadoop

import "fmt"

// MakeObserver turns the standby NameNode into an Observer, which serves reads from its own copy and refuses writes.
func (c *Cluster) MakeObserver() error {
	return c.asSuperuser("org.apache.hadoop.hdfs.tools.DFSHAAdmin", "-transitionToObserver", fmt.Sprint("nn", 1-c.active))
}
