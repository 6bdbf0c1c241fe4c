"""The state that `StreamReducer` and `SwingingDoor` share."""
