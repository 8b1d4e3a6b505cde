// Package sitefile reads one of a Hadoop site's XML files of settings, such as hbase-site.xml or hive-site.xml.
// The HDFS client's own reader takes only the files of HDFS.
package sitefile

import (
	"cmp"
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Settings are a file's properties, by name.
type Settings map[string]string

// Read returns the settings of the file of that name in the folder. Without a folder there are none.
func Read(folder, name string) (Settings, error) {
	if folder == "" {
		return nil, nil
	}
	var file struct {
		Properties []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"property"`
		Includes []struct{} `xml:"include"`
	}
	text, err := os.ReadFile(filepath.Join(folder, name))
	if err == nil {
		err = xml.Unmarshal(text, &file)
	}
	if err != nil {
		return nil, err
	}
	// A setting that is passed over might be the one that asks for privacy.
	if len(file.Includes) > 0 {
		return nil, errors.New("it includes other files, which are not read, so all settings must be in the file itself")
	}
	settings := Settings{}
	for _, property := range file.Properties {
		settings[strings.TrimSpace(property.Name)] = strings.TrimSpace(property.Value)
	}
	return settings, nil
}

var reference = regexp.MustCompile(`\$\{[^{}]+\}`)

// Get fills in references to other properties, such as ${realm}. Like Hadoop, it gives up on one that goes round in a circle.
func (s Settings) Get(name string) string {
	value := s[name]
	for i := 0; i < 20 && len(value) < 1<<16; i++ {
		value = reference.ReplaceAllStringFunc(value, func(found string) string { return cmp.Or(s[found[2:len(found)-1]], found) })
	}
	return value
}

// IsUnresolved reports whether a setting refers to one that the file lacks.
func (s Settings) IsUnresolved(name string) bool { return reference.MatchString(s.Get(name)) }
