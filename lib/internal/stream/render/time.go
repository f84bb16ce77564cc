package render

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // for hosts without a zone database
)

// AppendTime appends nanoseconds since 1970 in RFC 3339, with as many decimals as they need.
func AppendTime(b []byte, nanos int64, zone *time.Location) []byte {
	t := time.Unix(0, nanos).UTC()
	if zone != nil && zone != time.UTC {
		// RFC 3339 cannot spell the seconds that some offsets had before 1972.
		if _, offset := t.In(zone).Zone(); offset%60 == 0 {
			t = t.In(zone)
		}
	}
	return t.AppendFormat(b, time.RFC3339Nano)
}

// Clock spells times as AppendTime does, but works out the date and the zone only once for each second.
type Clock struct {
	Zone *time.Location

	second int64
	whole  []byte // the text of the second last spelled, or nil
}

// Append appends nanoseconds since 1970.
func (c *Clock) Append(b []byte, nanos int64) []byte {
	const upToSeconds = len("2006-01-02T15:04:05")
	second, fraction := nanos/1e9, nanos%1e9
	if fraction < 0 {
		return AppendTime(b, nanos, c.Zone)
	}
	if second != c.second || c.whole == nil {
		c.second, c.whole = second, AppendTime(c.whole[:0], second*1e9, c.Zone)
	}
	if b = append(b, c.whole[:upToSeconds]...); fraction > 0 {
		point, scale := len(b), int64(1e9)
		for ; fraction%1000 == 0; scale /= 1000 {
			fraction /= 1000
		}
		b = strconv.AppendInt(b, scale+fraction, 10) // adding scale keeps the fraction's leading zeros; the 1 is overwritten by the point
		for b[point] = '.'; b[len(b)-1] == '0'; {
			b = b[:len(b)-1]
		}
	}
	return append(b, c.whole[upToSeconds:]...)
}

// Zone returns the time zone that a stream's header names: an IANA name, or an
// offset such as +05:30, -0800 or +01. Empty means UTC. "Local" is refused,
// because the hosts of one pipeline would not agree on it.
func Zone(name string) (*time.Location, error) {
	if name == "" || name == "Z" || strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if t, err := time.ParseInLocation(layout, name, time.UTC); err == nil {
			if _, offset := t.Zone(); max(offset, -offset) < 24*60*60 {
				return time.FixedZone(name, offset), nil
			}
		}
	}
	if name != "Local" && name != "localtime" {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	return nil, fmt.Errorf("unknown time zone %.60q; give a name such as Europe/Berlin, or an offset such as +05:30", name)
}
