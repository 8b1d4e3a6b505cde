package hadoop

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"

	"dossier/packaging/jars"
	"dossier/tests/daemon"
)

// kmsPOM lists what the KMS needs besides the jars of HDFS.
const kmsPOM = `<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dossier</groupId><artifactId>kms-jars</artifactId><version>0</version><packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.hadoop</groupId><artifactId>hadoop-kms</artifactId><version>3.4.2</version>
      <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>jul-to-slf4j</artifactId><version>1.7.36</version>
      <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
    </dependency>
    <dependency><groupId>javax.ws.rs</groupId><artifactId>jsr311-api</artifactId><version>1.1.1</version></dependency>
  </dependencies>
</project>`

// SecuredHDFS is a KDC, a NameNode and a DataNode on localhost, with a Capture and no HBase.
type SecuredHDFS struct {
	*Cluster
	// KMS is nil until StartKMS.
	KMS     *daemon.Daemon
	kmsPort int
}

// OpenSecuredHDFS starts one with these properties. The user dossier owns its folder /apps.
func OpenSecuredHDFS(properties map[string]any) (_ *SecuredHDFS, err error) {
	c := &SecuredHDFS{Cluster: &Cluster{Options: Options{Host: "localhost", Kerberos: true, SmallBlocks: true, Captured: true}}}
	if c.jars, err = jars.Fetch(); err != nil {
		return nil, err
	}
	if c.folder, err = os.MkdirTemp("", "dossier-hadoop-"); err != nil {
		return nil, err
	}
	c.kmsPort = c.freePort()
	// HDFS calls the KMS only for a zone.
	c.overrides = settings{"hadoop.security.key.provider.path": fmt.Sprintf("kms://http@%s:%d/kms", c.Host, c.kmsPort)}
	maps.Copy(c.overrides, properties)
	for _, step := range []func() error{c.startKDC, c.startHDFS, func() error { return c.giveFolder("/apps") }} {
		if err := step(); err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	return c, nil
}

func (c *SecuredHDFS) giveFolder(folder string) error {
	if err := c.Shell("-mkdir", folder); err != nil {
		return err
	}
	return c.Shell("-chown", "dossier", folder)
}

// StartKMS starts Hadoop's own KMS, which requires Kerberos. The user dossier may use each of its keys, but for one named "withheld".
func (c *SecuredHDFS) StartKMS() error {
	more, err := jars.FetchOf([]byte(kmsPOM))
	if err != nil {
		return err
	}
	rights := settings{"key.acl.withheld.ALL": "hadoop"}
	for _, operation := range []string{"MANAGEMENT", "GENERATE_EEK", "DECRYPT_EEK", "READ"} {
		rights["default.key.acl."+operation] = "hadoop,dossier"
	}
	principal := "HTTP/" + c.Host
	err = errors.Join(
		daemon.Run(c.kerberosTool("kadmin.local", "addprinc", "-randkey", principal)),
		daemon.Run(c.kerberosTool("kadmin.local", "ktadd", "-k", c.Path("kms.keytab"), principal)),
		c.writeSite("rights", rights),
		os.Rename(c.Path("conf/rights-site.xml"), c.Path("conf/kms-acls.xml")),
		os.Symlink("log4j.properties", c.Path("conf/kms-log4j.properties")),
		c.writeSite("kms", settings{
			"hadoop.kms.http.host": c.Host, "hadoop.kms.http.port": c.kmsPort, "hadoop.kms.key.provider.uri": "jceks://file@" + c.Path("keys.jceks"),
			"hadoop.kms.authentication.type": "kerberos", "hadoop.kms.authentication.kerberos.name.rules": "DEFAULT",
			"hadoop.kms.authentication.kerberos.principal": principal, "hadoop.kms.authentication.kerberos.keytab": c.Path("kms.keytab"),
		}))
	if err != nil {
		return err
	}
	c.KMS = c.daemon("kms", "Started ServerConnector", func() *exec.Cmd {
		own := settings{"kms.config.dir": c.Path("conf"), "kms.log.dir": c.folder, "java.io.tmpdir": c.folder, "log4j.configuration": "log4j.properties"}
		command := c.java("kms", own, "org.apache.hadoop.crypto.key.kms.server.KMSWebServer")
		command.Args[slices.Index(command.Args, "-cp")+1] += ":" + more + "/*"
		return command
	})
	return daemon.Start(c.KMS)
}

// MakeZone makes a key with that name, and the encryption zone /NAME, which the user dossier owns.
func (c *SecuredHDFS) MakeZone(name string, bits int) error {
	err := c.asSuperuser("org.apache.hadoop.crypto.key.KeyShell", "create", name, "-size", fmt.Sprint(bits))
	if err := errors.Join(err, c.giveFolder("/"+name)); err != nil {
		return err
	}
	return c.asSuperuser("org.apache.hadoop.hdfs.tools.CryptoAdmin", "-createZone", "-keyName", name, "-path", "/"+name)
}
