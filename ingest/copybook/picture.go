package copybook

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var pictureSymbol = regexp.MustCompile(`^(CR|DB|[9XASVPNGZB0E*$+,./-])(?:\((\d{1,7})\))?`)

const (
	mostDigits       = 38
	mostBinaryDigits = 18
)

// readPicture takes one such as S9(7)V99. An edited number, such as ZZ,ZZ9.99-, is text that a person can read, and counts as text.
func (i *Item) readPicture(picture string) error {
	isNumber, afterPoint := true, false
	for rest := picture; rest != ""; {
		match := pictureSymbol.FindStringSubmatch(rest)
		if match == nil {
			return fmt.Errorf("%.40q is not a picture", picture)
		}
		rest = rest[len(match[0]):]
		count := 1
		if match[2] != "" {
			count, _ = strconv.Atoi(match[2]) // they are digits
		}
		switch symbol := match[1]; symbol {
		case "S":
			i.Signed = true
		case "V":
			afterPoint = true
		case "P":
			i.Unreadable = "its picture scales it with P"
		case "N", "G":
			i.characters, isNumber, i.Unreadable = i.characters+2*count, false, "it has two bytes for each character"
		case "9":
			i.characters, i.Digits = i.characters+count, i.Digits+count
			if afterPoint {
				i.Scale += count
			}
		default:
			i.characters, isNumber = i.characters+count*len(symbol), false
		}
	}
	if !isNumber && afterPoint && strings.Contains(picture, "9") {
		i.Unreadable = "it is an edited number with an implied point"
	}
	if !isNumber {
		i.Digits, i.Scale = 0, 0
	}
	if i.characters == 0 || i.characters > MaxRecordBytes || i.Digits > mostDigits {
		return fmt.Errorf("the picture %.40q is empty or too long", picture)
	}
	return nil
}

// settleField checks a field's clauses against each other.
func (i *Item) settleField() error {
	switch {
	case i.Usage >= shortFloat:
		i.Unreadable = "it is a floating-point number or a pointer"
	case i.characters == 0:
		return fmt.Errorf("%s has neither a PICTURE nor items below it", i.Name)
	case i.Usage == Compact && i.Digits == 0 && i.characters < len(compactDigits):
		i.Digits = compactDigits[i.characters]
	case i.Usage != Display && i.Digits == 0, i.Usage >= Binary && i.Digits > mostBinaryDigits:
		return fmt.Errorf("the picture of %s does not suit its usage", i.Name)
	case i.Usage == Display && i.Signed && i.signLeads && !i.signApart:
		i.Unreadable = "its sign is punched over its first digit"
	}
	return nil
}
