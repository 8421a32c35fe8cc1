package main

import "regexp"

var (
	// connectionString finds what was meant for a database, however it is misspelt.
	connectionString = regexp.MustCompile(`(?i)://|password\s*=`)

	// These take too much rather than too little, since a password may hold any character. A URL that was cleaned as a
	// path has one slash left.
	urlPassword     = regexp.MustCompile(`(\w\w:/+[^:/\s]*:).*@(\S|$)`)
	keywordPassword = regexp.MustCompile(`(?i)(password\s*=\s*)('.*'|\\+ |\S)+`)
)

// redact hides the passwords in an error, which may repeat any argument.
func redact(text string) string {
	return keywordPassword.ReplaceAllString(urlPassword.ReplaceAllString(text, "${1}xxxxx@${2}"), "${1}xxxxx")
}
