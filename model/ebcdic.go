package model

import (
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"
)

var ebcdic = func() map[string]encoding.Encoding {
	international := variantOf037(map[byte]rune{0x4A: '[', 0x4F: '!', 0x5A: ']', 0x5F: '^', 0xB0: '¢', 0xBA: '¬', 0xBB: '|'})
	german := variantOf037(map[byte]rune{
		0x43: '{', 0x4A: 'Ä', 0x4F: '!', 0x59: '~', 0x5A: 'Ü', 0x5F: '^', 0x63: '[', 0x6A: 'ö', 0x7C: '§', 0xA1: 'ß', 0xB0: '¢',
		0xB5: '@', 0xBA: '¬', 0xBB: '|', 0xC0: 'ä', 0xCC: '¦', 0xD0: 'ü', 0xDC: '}', 0xE0: 'Ö', 0xEC: '\\', 0xFC: ']',
	})
	byName := map[string]encoding.Encoding{"ebcdic": charmap.CodePage037}
	for number, page := range map[string]encoding.Encoding{
		"037": charmap.CodePage037, "1047": charmap.CodePage1047, "1140": charmap.CodePage1140, "500": international, "273": german,
	} {
		byName["cp"+number], byName["ibm"+number] = page, page
	}
	return byName
}()

// codePage is an EBCDIC that x/text lacks. Dossier only reads it.
type codePage struct {
	transform.NopResetter
	runes [256]rune
}

func variantOf037(differences map[byte]rune) *codePage {
	p := &codePage{}
	for b := range p.runes {
		p.runes[b] = charmap.CodePage037.DecodeByte(byte(b))
	}
	for b, r := range differences {
		p.runes[b] = r
	}
	return p
}

func (p *codePage) NewDecoder() *encoding.Decoder { return &encoding.Decoder{Transformer: p} }

func (p *codePage) NewEncoder() *encoding.Encoder { return nil }

func (p *codePage) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	for ; read < len(src); read++ {
		r := p.runes[src[read]]
		if written+utf8.RuneLen(r) > len(dst) {
			return written, read, transform.ErrShortDst
		}
		written += utf8.EncodeRune(dst[written:], r)
	}
	return written, read, nil
}
