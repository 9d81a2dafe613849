"""Force plates and EMG on a trial's clock, and the joints' moments that follow from the plates."""
