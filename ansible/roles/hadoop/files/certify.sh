#!/bin/sh
# Makes Hadoop's CA in the current folder unless it is there, and a host's key store: certify.sh HOST PASSWORD
set -eu
umask 077
host=$1 password=$2

certificate() { openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectKeyIdentifier=hash "$@"; }

if [ ! -e ca.pem ]; then
  certificate -days 10950 -subj "/CN=CA of Dossier's Hadoop" -keyout ca.key -out ca.pem \
    -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign
fi

work=$(mktemp -d ./new-XXXXXX)
trap 'rm -rf "$work"' EXIT
# A name may be longer than a subject's 64 characters.
certificate -days 3650 -subj "/CN=${host%%.*}" -CA ca.pem -CAkey ca.key -keyout "$work/key" -out "$work/certificate" \
  -addext "subjectAltName=DNS:$host" -addext extendedKeyUsage=serverAuth,clientAuth -addext authorityKeyIdentifier=keyid
openssl pkcs12 -export -name host -inkey "$work/key" -in "$work/certificate" -passout "pass:$password" -out "$work/store"
mv "$work/store" "$host.p12"
