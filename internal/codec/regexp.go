package codec

import (
	"reflect"
	"regexp"
)

// A regexp is saved as its expression. One that prefers the longest match is saved in a form that says so, and that
// also names its syntax, since "^", "$" and "[^x]" treat a newline differently in POSIX's.

func writeRegexp(out []byte, pointer any) ([]byte, error) {
	re := pointer.(*regexp.Regexp)
	if form := regexpFormOf(re); form != "" {
		out = appendForm(out, form, 1)
	}
	return appendString(out, re.String()), nil
}

// regexpFormOf returns nothing for an ordinary regexp. The library does not tell how one was made, so this compares it
// with regexps that were made in known ways.
func regexpFormOf(re *regexp.Regexp) string {
	longest := *re
	longest.Longest()
	if !reflect.DeepEqual(re, &longest) {
		return ""
	}
	if posix, err := regexp.CompilePOSIX(re.String()); err == nil && reflect.DeepEqual(re, posix) {
		return formPOSIXRegexp
	}
	return formLongestRegexp
}

func readRegexp(item []byte, pointer any) error {
	re, r := pointer.(*regexp.Regexp), reader{data: item}
	form, count, content := r.form()
	if count != 1 || form != formPOSIXRegexp && form != formLongestRegexp || !content.isString() {
		return textCodec.read(item, pointer)
	}
	compile := regexp.Compile
	if form == formPOSIXRegexp {
		compile = regexp.CompilePOSIX
	}
	compiled, err := compile(string(content.take(content.head())))
	if err != nil {
		return err
	}
	compiled.Longest()
	*re = *compiled
	return nil
}
