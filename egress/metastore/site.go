package metastore

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"dossier/storage/kerberos"
)

// usualPrincipal is the metastore's in Cloudera's and Hortonworks' distributions.
const usualPrincipal = "hive/_HOST"

// readSite returns the settings of one file in the folder, or nil if there is none. Hive 3 began to drop "hive." from their names, and so does this.
func readSite(folder, name string) (map[string]string, error) {
	text, err := os.ReadFile(filepath.Join(folder, name))
	if folder == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var file struct {
		Properties []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"property"`
	}
	if err == nil {
		err = xml.Unmarshal(text, &file)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s in %s: %w; correct it, or --hadoop-conf", name, folder, err)
	}
	settings := map[string]string{}
	for _, p := range file.Properties {
		settings[strings.TrimPrefix(strings.TrimSpace(p.Name), "hive.")] = strings.TrimSpace(p.Value)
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
	isOn := func(name string) bool { return strings.EqualFold(site[name], "true") }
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
	c.service = cmp.Or(config.Principal, site["metastore.kerberos.principal"], usualPrincipal)
	if c.wanted, err = kerberos.ParseProtections(cmp.Or(site["hadoop.rpc.protection"], core["hadoop.rpc.protection"])); err != nil {
		return fmt.Errorf("hadoop.rpc.protection in %s: %w", config.Conf, err)
	}
	if c.login, err = kerberos.Open(config.Credentials); err == nil {
		c.user = strings.FieldsFunc(c.login.Principal(), func(r rune) bool { return r == '/' || r == '@' })[0]
	}
	return err
}
