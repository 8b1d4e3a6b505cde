package metastore

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"dossier/storage/kerberos"
	"dossier/storage/sitefile"
)

// usualPrincipal is the metastore's in Cloudera's and Hortonworks' distributions.
const usualPrincipal = "hive/_HOST"

// readSite returns the settings of one file in the folder, or nil if there is none.
func readSite(folder, name string) (sitefile.Settings, error) {
	settings, err := sitefile.Read(folder, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s in %s: %w; correct it, or --hadoop-conf", name, folder, err)
	}
	return settings, nil
}

// configure sets the client up for Kerberos, if the site asks for it. Without a hive-site.xml to say, a keytab does.
func (c *Client) configure(config Config) error {
	core, coreErr := readSite(config.Conf, "core-site.xml")
	site, err := readSite(config.Conf, "hive-site.xml")
	if err = errors.Join(err, coreErr); err != nil {
		return err
	}
	// Hive 3 began to drop "hive." from the names.
	get := func(name string) string { return cmp.Or(site.Get(name), site.Get("hive."+name)) }
	isOn := func(name string) bool { return strings.EqualFold(get(name), "true") }
	if isOn("metastore.use.SSL") {
		return errors.New("hive-site.xml says that the metastore uses TLS, which Dossier does not speak to it; leave `metastore` out, and use the REST catalog")
	}
	hasKeytab := config.Credentials.Keytab != ""
	switch secured := config.Principal != "" || isOn("metastore.sasl.enabled") || (site == nil && hasKeytab); {
	case !secured:
		return nil
	case !hasKeytab:
		return errors.New("the Hive metastore requires Kerberos; give --keytab")
	}
	c.service = cmp.Or(config.Principal, get("metastore.kerberos.principal"), usualPrincipal)
	if c.wanted, err = kerberos.ParseProtections(cmp.Or(site.Get("hadoop.rpc.protection"), core.Get("hadoop.rpc.protection"))); err != nil {
		return fmt.Errorf("hadoop.rpc.protection in %s: %w", config.Conf, err)
	}
	if c.login, err = kerberos.Open(config.Credentials); err == nil {
		c.user = c.login.User()
	}
	return err
}
