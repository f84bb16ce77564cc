#!/bin/sh
# Makes a small certificate authority in DIR, and a certificate for each HOST, a
# name or an IP address. Run it again to add hosts or to renew their certificates.
# A host needs ca.crt, HOST.crt and HOST.key; ca.key stays where it is.
set -eu
[ $# -ge 2 ] || { echo "usage: make-ca.sh DIR HOST..." >&2; exit 2; }
umask 077
mkdir -p "$1"
cd "$1"
shift

# openssl reports its progress on stderr, so that is shown only on failure.
quietly() { said=$("$@" 2>&1) || { echo "$said" >&2; exit 1; }; }
new_key() { quietly openssl ecparam -name prime256v1 -genkey -noout -out "$1"; }

if [ ! -e ca.crt ]; then
	new_key ca.key
	printf '[req]\ndistinguished_name=name\n[name]\n[ca]\nbasicConstraints=critical,CA:true\nkeyUsage=critical,keyCertSign\n' >ca.conf
	quietly openssl req -x509 -sha256 -key ca.key -subj '/CN=cep authority' -days 3650 -config ca.conf -extensions ca -out ca.crt
fi

for host; do
	case $host in
	'' | ca | -* | *[!A-Za-z0-9.:-]*) echo "make-ca.sh: '$host' cannot be a host's name" >&2; exit 2 ;;
	*:*) name=IP:$host ;;
	*[!0-9.]*) name=DNS:$host ;;
	*) name=IP:$host ;;
	esac
	new_key "$host.key"
	printf 'subjectAltName=%s\nextendedKeyUsage=serverAuth,clientAuth\n' "$name" >"$host.conf"
	quietly openssl req -new -key "$host.key" -subj "/CN=$(printf %.64s "$host")" -config ca.conf -out "$host.csr"
	quietly openssl x509 -req -sha256 -in "$host.csr" -CA ca.crt -CAkey ca.key -CAserial ca.srl -CAcreateserial \
		-days 825 -extfile "$host.conf" -out "$host.crt"
	rm "$host.conf" "$host.csr"
	echo "--tls-ca $PWD/ca.crt --tls-cert $PWD/$host.crt --tls-key $PWD/$host.key"
done
