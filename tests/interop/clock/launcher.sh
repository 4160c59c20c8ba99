#!/usr/bin/env bash
# The same program as launcher.py.
set -euo pipefail

send_request() {
  curl -sSf --noproxy '*' --max-time 5 -H 'Content-Type: application/json' "${@:2}" \
    "$MRSIM_RM_URL/ws/v1/cluster/apps$1?user.name=alice"
}

start=$(date +%s) poll_count=0 status=UNDEFINED
[[ $(send_request /new-application -d '{}') =~ application_[0-9_]+ ]]
application=${BASH_REMATCH[0]}
send_request '' -d '{"application-id": "'"$application"'", "resource": {"memory": 1024, "vCores": 1},
  "am-container-spec": {"commands": {"command": "true"}}}' >/dev/null
while [ "$status" = UNDEFINED ] && ((poll_count < $2)); do
  (($1 == 0)) || sleep "$1"
  [[ $(send_request "/$application") =~ \"finalStatus\":\ ?\"([A-Z]+) ]]
  status=${BASH_REMATCH[1]} poll_count=$((poll_count + 1))
done
echo "$poll_count $status $(($(date +%s) - start))"
