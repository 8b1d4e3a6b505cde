// Package secret reads the passwords, keys and CA files that a model names, from the node's own files and environment.
//
// The model and the state hold only a secret's name. Its value is read at each use, and a Reader
// takes the values that it has read out of an error's text before that is logged or stored.
package secret

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"dossier/model"
)

// Read gives the secret as it is now, so a file can be changed without a restart. An unnamed secret is "".
func Read(s model.Secret) (string, error) {
	text := os.Getenv(s.Env)
	if s.File != "" {
		content, err := os.ReadFile(s.File)
		if err != nil {
			return "", fmt.Errorf("%w; every node needs the file, and must be able to read it", err)
		}
		text = string(content)
	}
	text = strings.TrimSpace(text)
	if text == "" && s != (model.Secret{}) {
		return "", fmt.Errorf("%s is empty or not set; give it to every node", s)
	}
	return text, nil
}

// Reader reads secrets, and remembers them to keep them out of errors.
type Reader struct{ known []string }

var urlPassword = regexp.MustCompile(`://[^/:]*:(.+)@|(?i:password)\s*=\s*(?:'(.*?)'|([^\s&]+))`)

// Read is Read, and also remembers the secret, and the parts of it that an error might quote.
func (r *Reader) Read(named model.Secret) (string, error) {
	text, err := Read(named)
	r.known = append(r.known, text)
	for _, match := range urlPassword.FindAllStringSubmatch(text, -1) {
		password := match[1] + match[2] + match[3]
		plain, _ := url.PathUnescape(password)
		r.known = append(r.known, password, plain)
	}
	r.known = append(r.known, partsOf(text)...)
	return text, err
}

// A part of a URL that is shorter than this, such as "v1" or "hooks", is no key, and hiding it would garble the text.
const shortestKey = 6

// jdbcPassword knows the URLs of SQL Server, Db2 and Oracle.
var jdbcPassword = regexp.MustCompile(`(?i:password|pwd)=(?:\{(.*?)\}|([^;]+))|^jdbc:oracle:\w+:[^/@]+/"?(.+?)"?@`)

// partsOf gives what a server may echo of a URL or an Authorization header.
func partsOf(secret string) (parts []string) {
	if strings.HasPrefix(secret, "jdbc:") {
		for _, match := range jdbcPassword.FindAllStringSubmatch(secret, -1) {
			parts = append(parts, match[1:]...)
		}
		return parts
	}
	if words := strings.Fields(secret); len(words) == 2 {
		return words[1:]
	}
	u, err := url.Parse(secret)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return nil
	}
	if password, _ := u.User.Password(); u.User != nil {
		parts = append(parts, base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
	}
	parts = slices.Concat(parts, []string{u.RawQuery}, strings.Split(u.EscapedPath(), "/"), strings.Split(u.Path, "/"))
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		written := pair[strings.Index(pair, "=")+1:]
		plain, _ := url.QueryUnescape(written)
		parts = append(parts, written, plain)
	}
	return slices.DeleteFunc(parts, func(part string) bool { return len(part) < shortestKey })
}

const longestError = 1000

// CleanError hides the secrets in an error's text, and makes it one short line, so that it can be stored in the state.
func (r *Reader) CleanError(text string) string {
	return fmt.Sprintf("%.*s", longestError, strings.Join(strings.Fields(r.Hide(text)), " "))
}

// Hide takes the secrets that have been read out of a text.
func (r *Reader) Hide(text string) string { return Hide(text, r.known...) }

// Hide takes some secrets out of a text.
func Hide(text string, secrets ...string) string {
	// The longest go first, since one may hold another.
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) }) {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return text
}
