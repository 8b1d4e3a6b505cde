package spark

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"dossier/storage/secret"
)

var (
	errorClass = regexp.MustCompile(`\[([A-Z]+_[A-Z_0-9.]+)\]|(?:[a-z]\w*\.)+(\w+(?:Exception|Error))\b`)
	// The client library repeats the class that the server's message starts with.
	repeatedClass = regexp.MustCompile(`\[[\w.]+\] (\[[\w.]+\])`)
	unreachable   = regexp.MustCompile(`^[^'"\n]*rpc error: code = Unavailable`)
	grpcPrefix    = regexp.MustCompile(`rpc error: code = \w+ desc = |\[Internal\] |\[Unknown\] `)
)

// remedies pairs a part of an error's text with what to do about it.
var remedies = [][2]string{
	{"No suitable driver", "put the database's JDBC driver on the Spark server's class path, and check the URL"},
	{"ClassNotFoundException", "put that class's jar on the Spark server's class path"},
	{"FAILED_JDBC", "check the URL, the user and the password, and that the user may read the table; the Spark server's log has the database's answer"},
	{"TABLE_OR_VIEW_NOT_FOUND", "give `table` with its schema, as in pas.policy, and for JDBC in the database's own letter case"},
	{"AccessControlException", "let the Spark server's user read the table's files, and write to the lake"},
	{"Unavailable", "check that it runs, and its address"},
}

// Close ends the session, and returns its first failure with a remedy.
func (c *Catalog) Close() error {
	if c.Err != nil {
		// Secrets go before the text is cut short, after which a part of one would not be found. A JDBC URL may hold a password.
		text := secret.Hide(c.Err.Error(), c.jdbc.URL, c.jdbc.Password)
		c.Err = errors.New(strings.Replace(text, "] \n", "] ", 1)) // a syntax error starts on its second line
	}
	err := c.Session.Close()
	if err == nil {
		return nil
	}
	text := strings.TrimRight(repeatedClass.ReplaceAllString(grpcPrefix.ReplaceAllString(err.Error(), ""), "$1"), ".; ")
	for _, remedy := range remedies {
		if strings.Contains(c.Err.Error(), remedy[0]) {
			return fmt.Errorf("%s; %s", text, remedy[1])
		}
	}
	return errors.New(text)
}

// RunOnRows runs statements that read rows. Spark and JDBC's drivers quote the value that they fail on, which may be PII, so only the kind of failure is kept.
func (c *Catalog) RunOnRows(run func()) {
	if c.Err != nil {
		return
	}
	run()
	if c.Err == nil || unreachable.MatchString(c.Err.Error()) {
		return
	}
	kinds := ""
	for _, match := range errorClass.FindAllStringSubmatch(c.Err.Error(), 3) {
		if kind := match[1] + match[2]; !strings.Contains(kinds, kind) {
			kinds += ", " + kind
		}
	}
	c.Err = fmt.Errorf("it failed on the rows%s; its log has the rest, which may quote them", strings.Replace(kinds, ",", " with", 1))
}
