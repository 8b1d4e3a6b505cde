package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
	krb "github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

// Site says how to reach a site's HDFS. The zero value suits one without HA or Kerberos.
type Site struct {
	// Conf is the folder that has core-site.xml and hdfs-site.xml.
	Conf string
	// Principal defaults to the keytab's first. _HOST in it stands for this host's name.
	Keytab, Principal, Krb5Conf string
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

func (s Site) clientOptions(location *url.URL) (options hdfs.ClientOptions, err error) {
	conf, err := s.Settings()
	if err != nil {
		return options, err
	}
	options = hdfs.ClientOptionsFromConf(conf)
	if nameNodes := conf.NamenodesForNameservice(location.Host); nameNodes != nil {
		options.Addresses = nameNodes
	} else if location.Host != "" {
		options.Addresses = strings.Split(location.Host, ",")
	}
	if _, _, err := net.SplitHostPort(append(options.Addresses, "")[0]); err != nil {
		return options, fmt.Errorf("--lake %s names no NameNode; give HOST:PORT, "+
			"or give --hadoop-conf the folder whose hdfs-site.xml has that nameservice", location)
	}
	dial := (&net.Dialer{Timeout: dialTimeout}).DialContext
	options.NamenodeDialFunc, options.DatanodeDialFunc = dial, dial
	options.NamenodeReadTimeout, options.NamenodeWriteTimeout = ioTimeout, ioTimeout

	switch secured := options.KerberosClient != nil; {
	case secured && s.Keytab == "":
		return options, fmt.Errorf("HDFS requires Kerberos, as %s/core-site.xml says; give --keytab", s.Conf)
	case secured:
		options.KerberosClient, err = s.kerberosClient()
		return options, err
	case s.Keytab != "":
		return options, errors.New("--keytab needs --hadoop-conf, with a core-site.xml that sets hadoop.security.authentication to kerberos")
	}
	options.User = cmp.Or(location.User.Username(), os.Getenv("HADOOP_USER_NAME"))
	if options.User == "" {
		current, err := user.Current()
		if err != nil {
			return options, fmt.Errorf("find the HDFS user: %w; name one, as in hdfs://dossier@%s", err, location.Host)
		}
		options.User = current.Username
	}
	return options, nil
}

// kerberosClient logs in on first use, and again from the keytab whenever its ticket ends.
func (s Site) kerberosClient() (*krb.Client, error) {
	keys, err := keytab.Load(s.Keytab)
	if err != nil || len(keys.Entries) == 0 {
		return nil, fmt.Errorf("--keytab %s is not a keytab that this user can read; check it with `klist -k`", s.Keytab) // the library's error may quote keys
	}
	path := cmp.Or(s.Krb5Conf, "/etc/krb5.conf")
	config, err := loadKrb5Config(path)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w; correct --krb5-conf or KRB5_CONFIG", path, err)
	}
	// The KDC answers under the first type that it has a key of, and the keytab may have fewer.
	config.LibDefaults.DefaultTktEnctypeIDs = keytabsFirst(config.LibDefaults.DefaultTktEnctypeIDs, keys)
	host, _ := os.Hostname()
	name, realm, _ := strings.Cut(strings.ReplaceAll(cmp.Or(s.Principal, keys.Entries[0].Principal.String()), "_HOST", strings.ToLower(host)), "@")
	// Active Directory does not negotiate FAST.
	return krb.NewWithKeytab(name, cmp.Or(realm, config.LibDefaults.DefaultRealm), keys, config, krb.DisablePAFXFAST(true)), nil
}

// keytabsFirst moves the encryption types of which the keytab has a key to the front.
func keytabsFirst(types []int32, keys *keytab.Keytab) []int32 {
	has := map[int32]int{}
	for _, entry := range keys.Entries {
		has[entry.Key.KeyType] = 1
	}
	return slices.SortedStableFunc(slices.Values(types), func(a, b int32) int { return has[b] - has[a] })
}
