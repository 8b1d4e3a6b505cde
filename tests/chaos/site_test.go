//go:build chaos

package chaos

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"dossier/packaging/jars"
	"dossier/tests/hadoop"
	"dossier/tests/sandbox"
)

// All addresses are on a bridge in a network namespace of the test's own, which has no way out.
const (
	hadoopIP = "10.77.0.1"
	clientIP = "10.77.0.2"
)

var site *hadoop.Cluster

func TestMain(m *testing.M) {
	flag.Parse()
	if !sandbox.Entered() {
		// Maven needs the network, so the jars are fetched out here.
		_, err := jars.Fetch()
		if err == nil {
			err = sandbox.CommandAsRoot().Run()
		}
		if err != nil {
			fmt.Println("the chaos run failed:", err)
			os.Exit(1)
		}
		return
	}
	if err := openSite(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	code := m.Run()
	_ = site.Close()
	os.Exit(code)
}

func openSite() (err error) {
	// Java looks up the name of every address that it meets, and there is no name server here.
	hosts := hadoopIP + " hadoop\n"
	for i := range 100 {
		hosts += fmt.Sprintf("10.77.0.%d host-%[1]d\n", i+2)
	}
	err = errors.Join(sandbox.OpenRack(hosts, hadoopIP, clientIP), sandbox.Run("hostname hadoop"))
	if err == nil {
		site, err = hadoop.Open(hadoop.Options{Host: "hadoop", Standby: true, DataNodes: 3, RegionServers: 2})
	}
	return err
}
