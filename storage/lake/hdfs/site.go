package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/user"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"dossier/storage/kerberos"
)

// Site says how to reach a site's HDFS. The zero value suits one without HA or Kerberos.
type Site struct {
	// Conf is the folder that has core-site.xml and hdfs-site.xml.
	Conf string
	// Principal defaults to the keytab's first. _HOST in it stands for this host's name.
	Keytab, Principal, Krb5Conf string
}

// Credentials are those of every Kerberos login at the site.
func (s Site) Credentials() kerberos.Credentials {
	return kerberos.Credentials{Keytab: s.Keytab, Principal: s.Principal, Krb5Conf: s.Krb5Conf}
}

// Settings reads the site's configuration. Without a folder it is empty.
func (s Site) Settings() (hadoopconf.HadoopConf, error) {
	if s.Conf == "" {
		return nil, nil
	}
	conf, err := hadoopconf.Load(s.Conf)
	if err == nil && conf == nil {
		err = errors.New("it has neither core-site.xml nor hdfs-site.xml")
	}
	if err != nil {
		return nil, fmt.Errorf("read Hadoop's configuration in %s: %w; correct --hadoop-conf or HADOOP_CONF_DIR", s.Conf, err)
	}
	return conf, nil
}

func (s Site) clientOptions(location *url.URL) (options hdfs.ClientOptions, login *nameNodeLogin, err error) {
	conf, err := s.Settings()
	if err != nil {
		return options, nil, err
	}
	options = hdfs.ClientOptionsFromConf(conf)
	if nameNodes := conf.NamenodesForNameservice(location.Host); nameNodes != nil {
		options.Addresses = nameNodes
	} else if location.Host != "" {
		options.Addresses = strings.Split(location.Host, ",")
	}
	if _, _, err := net.SplitHostPort(append(options.Addresses, "")[0]); err != nil {
		return options, nil, fmt.Errorf("--lake %s names no NameNode; give HOST:PORT, "+
			"or give --hadoop-conf the folder whose hdfs-site.xml has that nameservice", location)
	}
	options.NamenodeDialFunc, options.DatanodeDialFunc = dial, dial
	options.NamenodeReadTimeout, options.NamenodeWriteTimeout = ioTimeout, ioTimeout

	switch secured := options.KerberosClient != nil; {
	case secured && s.Keytab == "":
		return options, nil, fmt.Errorf("HDFS requires Kerberos, as %s/core-site.xml says; give --keytab", s.Conf)
	case secured:
		if login, err = s.login(conf); err == nil {
			options.KerberosClient, options.User, options.NamenodeDialFunc = nil, login.Principal(), login.dial
		}
		return options, login, err
	case s.Keytab != "":
		return options, nil, errors.New("--keytab needs --hadoop-conf, with a core-site.xml that sets hadoop.security.authentication to kerberos")
	}
	options.User = cmp.Or(location.User.Username(), os.Getenv("HADOOP_USER_NAME"))
	if options.User == "" {
		current, err := user.Current()
		if err != nil {
			return options, nil, fmt.Errorf("find the HDFS user: %w; name one, as in hdfs://dossier@%s", err, location.Host)
		}
		options.User = current.Username
	}
	return options, nil, nil
}

func (s Site) login(conf hadoopconf.HadoopConf) (_ *nameNodeLogin, err error) {
	login := &nameNodeLogin{service: conf["dfs.namenode.kerberos.principal"]}
	if login.service == "" {
		return nil, fmt.Errorf("%s/hdfs-site.xml lacks dfs.namenode.kerberos.principal; copy it from the NameNode's", s.Conf)
	}
	if login.wanted, err = kerberos.ParseProtections(conf["hadoop.rpc.protection"]); err != nil {
		return nil, fmt.Errorf("hadoop.rpc.protection in %s: %w", s.Conf, err)
	}
	login.Login, err = kerberos.Open(s.Credentials())
	return login, err
}
