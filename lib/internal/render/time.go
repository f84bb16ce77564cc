package render

import (
	"fmt"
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
