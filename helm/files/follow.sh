# Keeps $GIT_WORK_TREE equal to a folder of a repository: follow.sh URL REF FOLDER SECONDS SECRETS
# Files change in place, so an MCP server that runs in a workspace's folder keeps that folder.
url=$1 ref=$2 folder=$3 seconds=$4
export SECRETS="$5" GIT_TERMINAL_PROMPT=0
export GIT_SSH_COMMAND="ssh -o BatchMode=yes -i $SECRETS/ssh-privatekey -o UserKnownHostsFile=$SECRETS/known_hosts"
helper='!f() { echo "username=$(cat "$SECRETS/username")"; echo "password=$(cat "$SECRETS/password")"; }; f'

# A link could show the bot's secrets to a model as a skill, so it becomes a plain file.
run() { timeout 300 git -c safe.directory='*' -c core.symlinks=false -c gc.autoDetach=false "$@"; }

trap 'exit 0' TERM
run init --quiet --initial-branch=main || exit
find "$GIT_DIR" -name '*.lock' -delete
while :; do
    if run -c credential.helper="$helper" fetch --quiet --depth=1 --no-tags -- "$url" "$ref" &&
        run read-tree --reset -u "FETCH_HEAD:$folder" && run clean --quiet --force -d -x; then
        now=$(run rev-parse FETCH_HEAD)
        [ "$now" = "${before:-}" ] || echo "The workspaces are at $now"
        before=$now
        touch "$GIT_DIR/followed"
    else
        echo "The workspaces stay as they are. Check the url, ref, folder and Secret under workspaces.git." >&2
    fi
    sleep "$seconds" &
    wait $!
done
