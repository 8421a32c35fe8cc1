package document

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const (
	byteOrderMark = "\ufeff"
	noBreakSpace  = "\u00a0"
)

// Normalize converts UTF-8, UTF-16 or UTF-32 with any line ends to UTF-8 with LF and no byte-order mark.
// It leaves invalid UTF-8 for the readers to report.
func Normalize(data []byte) []byte {
	if wide := wideEncoding(data); wide != nil {
		if decoded, err := wide.NewDecoder().Bytes(data); err == nil {
			data = decoded
		}
	}
	if bytes.IndexByte(data, '\r') >= 0 {
		for _, lineEnd := range []string{"\r\r\n", "\r\n", "\r"} {
			data = bytes.ReplaceAll(data, []byte(lineEnd), []byte("\n"))
		}
	}
	for bytes.HasPrefix(data, []byte(byteOrderMark)) {
		data = data[len(byteOrderMark):]
	}
	// Joined files have a mark at the start of each part, and DOS tools end a file with Ctrl-Z.
	data = bytes.ReplaceAll(data, []byte("\n"+byteOrderMark), []byte("\n"))
	return bytes.TrimSuffix(data, []byte("\x1a"))
}

// wideEncoding goes by the byte-order mark, or by the zero byte of a first character that is ASCII.
func wideEncoding(data []byte) encoding.Encoding {
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case len(data) < 2:
		return nil
	case starts("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case starts("\xff\xfe"), data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case starts("\xfe\xff"), data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// checkText refuses what is not text. Guessing a legacy code page could silently change a name.
func checkText(text []byte) *Fault {
	if body := bytes.TrimSpace(text); bytes.HasPrefix(body, []byte("```")) {
		return faultf(lineAt(text, bytes.IndexByte(text, '`')), "the text is in a Markdown fence; remove the ``` lines")
	}
	line := 1
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == '\n':
			line++
		case r == utf8.RuneError && size == 1:
			return faultf(line, "byte 0x%02X is not UTF-8; save the file as UTF-8 or UTF-16", text[0])
		case r < ' ' && r != '\t':
			return faultf(line, "control character %U is not allowed; is this a text file?", r)
		}
		text = text[size:]
	}
	return nil
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(max(offset, 0), len(text))], []byte("\n"))
}
