package kerberos

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// writeFiles gives their folder, which $DIR stands for in them.
func writeFiles(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "$DIR", folder)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestKrb5ConfIsReadAsMITReadsIt(t *testing.T) {
	folder := writeFiles(t, map[string]string{
		"krb5.conf": `Text before a section is a comment.
includedir $DIR/conf.d/
[libdefaults]
  default_realm = LATER.TEST
  dns_canonicalize_hostname = fallback
include $DIR/more
  canonicalize = on
  rdns = off
  OTHER.TEST = {
    ticket_lifetime = 1h
  }
  ticket_lifetime = "10h" # a day's work
[realms]
  SITE.TEST = {
    auth_to_local_names = {
      kdc = nobody
    }
    auth_to_local = RULE:[1:$1@$0](^.{2,}@SITE.TEST$)s/@.*//
    kdc = [::1]
    kdc = https://proxy.site.test/KdcProxy
  }*
[domain_realm]
  site.test = SITE.TEST
  other.test = SITE.TEST
  .other.test = OTHER.TEST
`,
		"conf.d/crypto-policies": "[libdefaults]\npermitted_enctypes = aes256-cts-hmac-sha384-192, camellia DEFAULT -des3 -rc4 -aes128-sha2",
		"conf.d/site.conf":       "[libdefaults]\r\ndefault_realm = SITE.TEST\r\n[realms]\r\nSITE.TEST =\r\n{\r\nkdc = one.site.test\r\n}\r\n",
		"conf.d/a.conf.rpmsave":  "[libdefaults]\ndefault_realm = OLD.TEST",
		"conf.d/.hidden.conf":    "[libdefaults]\ndefault_realm = HIDDEN.TEST",
		"more":                   "[realms]\nSITE.TEST = {\nkdc = two.site.test:750\n}",
		"second/tickets":         "[libdefaults]\ndefault_tgs_enctypes = aes128-cts",
	})
	config, err := loadKrb5Config(strings.ReplaceAll("$DIR/absent:$DIR/krb5.conf:$DIR/second", "$DIR", folder))
	if err != nil {
		t.Fatal(err)
	}
	defaults := config.LibDefaults
	for _, c := range []struct {
		got  any
		want string
	}{
		{defaults.DefaultRealm, "SITE.TEST"},
		{defaults.Canonicalize, "true"},
		{defaults.DNSLookupKDC, "true"},
		{defaults.TicketLifetime, "10h0m0s"},
		{defaults.DefaultTktEnctypeIDs, "[20 18 17]"},
		{defaults.DefaultTGSEnctypeIDs, "[17]"},
		{config.Realms[0].KDC, "[one.site.test:88 two.site.test:750 [::1]:88]"},
		{config.ResolveRealm("namenode.site.test"), "SITE.TEST"},
		{config.ResolveRealm("namenode.other.test"), "OTHER.TEST"},
	} {
		if fmt.Sprint(c.got) != c.want {
			t.Errorf("got %v, want %s", c.got, c.want)
		}
	}
}

func TestAMistakeInKrb5ConfIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"include $DIR/krb5.conf":                       "includes itself",
		"includedir $DIR/absent":                       "absent: no such file",
		"[libdefaults]\ndefault_realm":                 "line 2 of",
		"[realms]\n}":                                  "not open",
		"[libdefaults]\nticket_lifetime = long":        "ticket_lifetime",
		"[libdefaults]\npermitted_enctypes = camellia": "allow an AES one",
	} {
		_, err := loadKrb5Config(writeFiles(t, map[string]string{"krb5.conf": text}) + "/krb5.conf")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
