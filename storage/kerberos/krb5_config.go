package kerberos

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"

	krbconfig "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
)

// loadKrb5Config gives gokrb5 the settings that a login from a keytab needs, with MIT's defaults. The rest, such as
// dns_canonicalize_hostname, it would not use anyway. Without renew_lifetime, it logs in again and renews no ticket.
func loadKrb5Config(paths string) (*krbconfig.Config, error) {
	p, err := readProfile(paths)
	if err != nil {
		return nil, err
	}
	text := "[libdefaults]\n"
	for _, tag := range []string{"default_realm", "clockskew", "ticket_lifetime", "udp_preference_limit", "kdc_default_options", "extra_addresses"} {
		if value := p.libDefault(tag); value != "" {
			text += fmt.Sprintf("%s = %s\n", tag, value)
		}
	}
	config, err := krbconfig.NewFromString(text)
	if err != nil {
		return nil, err
	}
	defaults := &config.LibDefaults
	defaults.Canonicalize = isOn(p.libDefault("canonicalize"))
	defaults.NoAddresses = isOn(cmp.Or(p.libDefault("noaddresses"), "true"))
	defaults.DNSLookupKDC = isOn(cmp.Or(p.libDefault("dns_lookup_kdc"), p.libDefault("dns_fallback"), "true"))
	for tag, ids := range map[string]*[]int32{
		"default_tkt_enctypes": &defaults.DefaultTktEnctypeIDs, "default_tgs_enctypes": &defaults.DefaultTGSEnctypeIDs,
	} {
		list := cmp.Or(p.libDefault(tag), p.libDefault("permitted_enctypes"), "DEFAULT")
		*ids = encryptionTypes(list)
		if len(*ids) == 0 {
			return nil, fmt.Errorf("none of the encryption types %q is supported, so allow an AES one", list)
		}
	}
	config.Realms, config.DomainRealm = p.realms(), p.domains()
	return config, nil
}

func isOn(value string) bool {
	return slices.Contains([]string{"y", "yes", "true", "t", "1", "on"}, strings.ToLower(value))
}

var (
	aesTypes = []int32{
		etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96, etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128,
	}
	encryptionFamilies = map[string][]int32{
		"default":       slices.Concat(aesTypes, []int32{etypeID.DES3_CBC_SHA1_KD, etypeID.RC4_HMAC}),
		"aes":           aesTypes,
		"rc4":           {etypeID.RC4_HMAC},
		"des3":          {etypeID.DES3_CBC_SHA1_KD},
		"des3-cbc-sha1": {etypeID.DES3_CBC_SHA1_KD}, // gokrb5 has another number under this name
	}
)

// encryptionTypes reads a list such as "DEFAULT -rc4", and leaves out the types that gokrb5 lacks.
func encryptionTypes(list string) (ids []int32) {
	for _, word := range strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " "))) {
		name := strings.TrimLeft(word, "+-")
		named, isFamily := encryptionFamilies[name]
		if !isFamily {
			named = []int32{etypeID.EtypeSupported(name)}
		}
		for _, id := range named {
			if word[0] == '-' {
				ids = slices.DeleteFunc(ids, func(other int32) bool { return other == id })
			} else if id != 0 && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// realms joins the KDCs that each realm has in any file. gokrb5 cannot reach one through an HTTPS proxy.
func (p profile) realms() (realms []krbconfig.Realm) {
	for _, r := range p {
		if len(r.path) != 3 || r.path[0] != "realms" || r.path[2] != "kdc" || strings.HasPrefix(r.value, "https://") {
			continue
		}
		address := r.value
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(strings.Trim(address, "[]"), "88")
		}
		i := slices.IndexFunc(realms, func(realm krbconfig.Realm) bool { return realm.Realm == r.path[1] })
		if i < 0 {
			i = len(realms)
			realms = append(realms, krbconfig.Realm{Realm: r.path[1]})
		}
		realms[i].KDC = append(realms[i].KDC, address)
	}
	return realms
}

// domains maps hosts to realms. To MIT, a name without a leading dot also stands for the hosts below it.
func (p profile) domains() krbconfig.DomainRealm {
	domains := krbconfig.DomainRealm{}
	for _, prefix := range []string{"", "."} {
		for _, r := range p {
			if len(r.path) == 2 && r.path[0] == "domain_realm" && !strings.HasPrefix(prefix+r.path[1], "..") {
				name := prefix + strings.ToLower(r.path[1])
				domains[name] = cmp.Or(domains[name], r.value)
			}
		}
	}
	return domains
}
