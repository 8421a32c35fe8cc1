package document

import "strings"

// lineScanner follows YAML line by line, just far enough to tell the text of scalars from the layout around them.
// It finds no mistakes, which are left to the parser.
type lineScanner struct {
	// parent is the column of the last key or dash outside brackets, or -1 if the document has had none.
	parent int
	// brackets counts the "[" and "{" that are open.
	brackets int
	// quote is the quotation mark of the scalar that is open, or 0.
	quote byte
	// plain is set while a scalar without quotes may still go on.
	plain bool
}

// scan reads one line that is not in a block scalar. If the line starts such a scalar, scan returns the position
// after its "|" or ">", and otherwise 0.
func (l *lineScanner) scan(line string) (header int) {
	i := 0
	if isDocumentMarker(line) {
		*l, i = lineScanner{parent: -1}, len("---")
	}
	if l.brackets == 0 && leading(line, " ") <= l.parent {
		l.plain = false
	}
	start := -1 // the column of the value that is being read, which may turn out to be a key
	for ; i < len(line); i++ {
		c := line[i]
		if start < 0 && !blankAt(line, i) {
			start = i
		}
		switch {
		case l.quote == '"' && c == '\\':
			i++
		case l.quote != 0:
			// A doubled single quote closes the scalar and opens it again.
			if c == l.quote {
				l.quote = 0
			}
		case blankAt(line, i):
		case c == '#' && (!l.plain || blankAt(line, i-1)), c == '%' && i == 0 && !l.plain:
			l.plain = false
			return 0
		case blankAt(line, i+1) && (c == ':' || !l.plain && (c == '-' || c == '?')):
			if l.brackets == 0 {
				l.parent = start
			}
			l.plain, start = false, -1
		case l.brackets > 0 && (c == ',' || c == ':' && !l.plain):
			l.plain = false
		case l.brackets > 0 && (c == ']' || c == '}'):
			l.brackets--
			l.plain = false
		case (l.brackets > 0 || !l.plain) && (c == '[' || c == '{'):
			l.brackets++
			l.plain = false
		case l.plain:
		case c == '|', c == '>':
			return i + 1
		default:
			i = l.startValue(line, i)
		}
	}
	return 0
}

// startValue reads the first character of a scalar, or a whole anchor, alias or tag. It returns the last position read.
func (l *lineScanner) startValue(line string, i int) int {
	switch line[i] {
	case '"', '\'':
		l.quote = line[i]
	case '&', '*', '!':
		for !blankAt(line, i+1) && (l.brackets == 0 || strings.IndexByte(",[]{}", line[i+1]) < 0) {
			i++
		}
	default:
		l.plain = true
	}
	return i
}

func isDocumentMarker(line string) bool {
	return (strings.HasPrefix(line, "---") || strings.HasPrefix(line, "...")) && blankAt(line, len("---"))
}

// blankAt reports whether a position holds a space or a tab, or is outside the line.
func blankAt(line string, i int) bool {
	return i < 0 || i >= len(line) || line[i] == ' ' || line[i] == '\t'
}
