package debuginfo

import "github.com/timebox/timebox/internal/stack/remote"

// form is how a value is encoded.
type form uint32

// The forms, named as in section 7.5.6 of DWARF 5.
const (
	formAddr form = iota + 1
	_
	formBlock2
	formBlock4
	formData2
	formData4
	formData8
	formString
	formBlock
	formBlock1
	formData1
	formFlag
	formSdata
	formStrp
	formUdata
	formRefAddr
	formRef1
	formRef2
	formRef4
	formRef8
	formRefUdata
	_ // Indirect, which compilers do not write.
	formSecOffset
	formExprloc
	formFlagPresent
	formStrx
	formAddrx
	formRefSup4
	formStrpSup
	formData16
	formLineStrp
	formRefSig8
	formImplicitConst
	formLoclistx
	formRnglistx
	formRefSup8
	formStrx1
	formStrx2
	formStrx3
	formStrx4
	formAddrx1
	formAddrx2
	formAddrx3
	formAddrx4

	formGNURefAlt  form = 0x1f20
	formGNUStrpAlt form = 0x1f21
)

func (f form) sizeVaries() bool {
	switch f {
	case formString, formBlock, formBlock1, formBlock2, formBlock4, formExprloc, formSdata, formUdata, formRefUdata,
		formStrx, formAddrx, formLoclistx, formRnglistx:
		return true
	}
	return false
}

// class says what the number of a value means.
type class uint8

const (
	absent class = iota
	constant
	address
	addressIndex
	// reference and inlineText are offsets in .debug_info.
	reference
	inlineText
	textOffset
	lineTextOffset
	textIndex
	rangesIndex
)

type value struct {
	class  class
	number uint64
}

// readValue passes over what is of no use here, and gives it as absent.
func (u *unit) readValue(c *remote.Cursor, f field) value {
	switch f.form {
	case formAddr:
		return value{address, c.U64()}
	case formAddrx:
		return value{addressIndex, c.Varint()}
	case formAddrx1, formAddrx2, formAddrx3, formAddrx4:
		return value{addressIndex, c.Unsigned(int(f.form-formAddrx1) + 1)}
	case formData1, formFlag:
		return value{constant, uint64(c.U8())}
	case formData2:
		return value{constant, c.Unsigned(2)}
	case formData4, formSecOffset:
		return value{constant, c.Unsigned(4)}
	case formData8:
		return value{constant, c.U64()}
	case formUdata, formSdata, formLoclistx:
		return value{constant, c.Varint()}
	case formImplicitConst:
		return value{constant, f.constant}
	case formRef1, formRef2, formRef4, formRef8:
		return value{reference, u.start + c.Unsigned(1<<(f.form-formRef1))}
	case formRefUdata:
		return value{reference, u.start + c.Varint()}
	case formRefAddr:
		if u.version == 2 {
			return value{reference, c.U64()}
		}
		return value{reference, c.Unsigned(4)}
	case formString:
		start := c.Position()
		c.Text()
		return value{inlineText, start}
	case formStrp:
		return value{textOffset, c.Unsigned(4)}
	case formLineStrp:
		return value{lineTextOffset, c.Unsigned(4)}
	case formStrx:
		return value{textIndex, c.Varint()}
	case formStrx1, formStrx2, formStrx3, formStrx4:
		return value{textIndex, c.Unsigned(int(f.form-formStrx1) + 1)}
	case formRnglistx:
		return value{rangesIndex, c.Varint()}
	case formBlock1:
		c.Skip(c.Unsigned(1))
	case formBlock2:
		c.Skip(c.Unsigned(2))
	case formBlock4:
		c.Skip(c.Unsigned(4))
	case formBlock, formExprloc:
		c.Skip(c.Varint())
	case formRefSup4, formStrpSup, formGNURefAlt, formGNUStrpAlt:
		c.Skip(4)
	case formRefSig8, formRefSup8:
		c.Skip(8)
	case formData16:
		c.Skip(16)
	case formFlagPresent:
	default:
		c.Fail()
	}
	return value{}
}

func (u *unit) text(v value) string {
	r := u.reader
	switch v.class {
	case inlineText:
		return r.info.Text(v.number)
	case textOffset:
		return r.texts.Text(v.number)
	case lineTextOffset:
		return r.lineTexts.Text(v.number)
	case textIndex:
		return r.texts.Text(uint64(r.textOffsets.U32(u.root.textBase + 4*v.number)))
	}
	return ""
}

func (u *unit) address(v value) uint64 {
	if v.class == addressIndex {
		return u.indexedAddress(v.number)
	}
	return v.number
}

func (u *unit) indexedAddress(index uint64) uint64 {
	return u.reader.addresses.Word(u.root.addressBase + 8*index)
}
